//! Times `explain`: on one error alone, and on the same error at the end of a long log.

use std::path::Path;

use crate::measure::{IAMDX, Result, measure};

const MAX_LOG_BYTES: usize = 50_000_000;
const PASTE: &str = "╷\n\
    │ Error: creating Lambda Function (f): operation error Lambda: CreateFunction, \
    https response error StatusCode: 403, api error AccessDeniedException: \
    User: arn:aws:sts::111122223333:assumed-role/ci/1 is not authorized to perform: \
    iam:PassRole on resource: arn:aws:iam::111122223333:role/f \
    because no identity-based policy allows the iam:PassRole action\n\
    │\n\
    │   with aws_lambda_function.f,\n\
    ╵\n";

fn log_line(index: usize) -> String {
    match index % 50 {
        0 => format!(
            "2026-03-09T09:00:00.{index:07}Z [DEBUG] provider.terraform-provider-aws: \
             HTTP Response Received: http.status_code=200 error=<nil> tf_req_id={index}\n"
        ),
        _ => format!(
            "2026-03-09T09:00:00.{index:07}Z \x1b[1mmodule.app.aws_s3_object.file[\"{index}\"]: \
             Refreshing state... [id=assets/{index}.js]\x1b[0m\n"
        ),
    }
}

pub fn explain(root: &Path) -> Result<()> {
    let mut size = 0;
    let log: String = (0..)
        .map(log_line)
        .take_while(|line| {
            size += line.len();
            size < MAX_LOG_BYTES
        })
        .collect();
    for (name, text, runs) in [
        ("a typical paste", PASTE.to_owned(), 31),
        ("a 50 MB log", log + PASTE, 5),
    ] {
        let path = root.join("paste.txt");
        std::fs::write(&path, text)?;
        let [run] = measure(
            runs,
            [&[IAMDX, "explain", "--file", &path.to_string_lossy()]],
        )?;
        if !run.output.contains("missing-passrole") {
            return Err(format!("explain missed the error in {name}").into());
        }
        println!(
            "explain, {name}: {:.0} ms, {} MiB",
            run.seconds * 1000.0,
            run.mebibytes
        );
    }
    Ok(())
}
