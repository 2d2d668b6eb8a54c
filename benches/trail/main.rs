//! Times whole processes side by side: `scan`, inflating alone, ClickHouse, a store, and `explain`.
//! Arguments pick shapes by name. docs/performance.md has the method and the figures.

#[path = "../support/generate.rs"]
mod generate;

use std::error::Error;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use generate::Shape;
use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const IAMDX: &str = env!("CARGO_BIN_EXE_iamdx");
const fn shape(records: u64, per_file: u64, has_storm: bool) -> Shape {
    Shape {
        records,
        per_file,
        has_storm,
        denied_resources: 2,
    }
}
const SHAPES: [(&str, Shape); 7] = [
    ("usual", shape(500_000, 250, false)),
    ("tiny-files", shape(100_000, 5, false)),
    ("large-files", shape(500_000, 50_000, false)),
    (
        "varied",
        Shape {
            denied_resources: 10_000,
            ..shape(500_000, 250, false)
        },
    ),
    ("storm", shape(500_000, 250, true)),
    ("usual-x10", shape(5_000_000, 250, false)),
    ("storm-x10", shape(5_000_000, 250, true)),
];
const PASTE: &str = "╷\n│ Error: creating Lambda Function (f): operation error Lambda: CreateFunction, https response error StatusCode: 403, \
    api error AccessDeniedException: User: arn:aws:sts::111122223333:assumed-role/ci/1 is not authorized to perform: iam:PassRole on \
    resource: arn:aws:iam::111122223333:role/f because no identity-based policy allows the iam:PassRole action\n│\n│   with aws_lambda_function.f,\n╵\n";

struct Measured {
    seconds: f64,
    mebibytes: u64,
    output: String,
}

fn run(command: &[&str]) -> Result<Measured> {
    let start = Instant::now();
    let done = Command::new("time")
        .args(["-f", "%M"])
        .args(command)
        .output()?;
    let (seconds, stderr) = (
        start.elapsed().as_secs_f64(),
        String::from_utf8(done.stderr)?,
    );
    if !done.status.success() {
        return Err(format!("{command:?} failed: {stderr}").into());
    }
    let mebibytes = stderr.lines().last().unwrap_or_default().parse::<u64>()? / 1024;
    Ok(Measured {
        seconds,
        mebibytes,
        output: String::from_utf8(done.stdout)?,
    })
}

/// Each command's median time, and its highest peak of memory (from GNU time). The commands take turns, so that a slow
/// spell of the machine falls on all alike. An untimed run starts each turn: it warms the cache, and the memory that a
/// virtual machine gives back while another command runs.
fn measure<const N: usize>(rounds: usize, commands: [&[&str]; N]) -> Result<[Measured; N]> {
    let mut all = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (command, runs) in commands.iter().zip(&mut all) {
            run(command)?;
            runs.push(run(command)?);
        }
    }
    Ok(all.map(|mut runs| {
        let mebibytes = runs
            .iter()
            .map(|run| run.mebibytes)
            .max()
            .unwrap_or_default();
        runs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        Measured {
            mebibytes,
            ..runs.swap_remove(rounds / 2)
        }
    }))
}

fn write_trail(folder: &Path, shape: Shape) -> Result<()> {
    let draft = folder.with_extension("draft");
    shape
        .files()
        .into_par_iter()
        .try_for_each(|index| -> Result<()> {
            let (name, json) = shape.file(index);
            std::fs::create_dir_all(
                draft
                    .join(&name)
                    .parent()
                    .ok_or("a delivery has a folder")?,
            )?;
            let mut file = flate2::write::GzEncoder::new(
                std::fs::File::create(draft.join(name))?,
                flate2::Compression::default(),
            );
            Ok(file
                .write_all(json.as_bytes())
                .and_then(|()| file.try_finish())?)
        })?;
    Ok(std::fs::rename(draft, folder)?)
}

/// The floor. Prints the bytes read and the bytes inflated.
fn inflate_only(folder: &str) -> Result<()> {
    let files: Vec<_> = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .collect();
    let sizes = files.par_iter().map_init(
        || vec![0; 256 << 10],
        |buffer, file| -> Result<(usize, usize)> {
            let packed = std::fs::read(file.path())?;
            let (mut text, mut total) = (flate2::bufread::GzDecoder::new(&packed[..]), 0);
            while let count @ 1.. = text.read(buffer)? {
                total += count;
            }
            Ok((packed.len(), total))
        },
    );
    let (packed, inflated) = sizes.try_reduce(
        || (0, 0),
        |one, other| Ok((one.0 + other.0, one.1 + other.1)),
    )?;
    println!("{} of {}", packed / 1_000_000, inflated / 1_000_000);
    Ok(())
}

fn compare(name: &str, shape: Shape, root: &Path) -> Result<()> {
    let (folder, store) = (root.join(name), root.join(format!("{name}-store")));
    if !folder.exists() {
        write_trail(&folder, shape)?;
    }
    let (folder, store, rounds) = (
        folder.to_string_lossy(),
        store.to_string_lossy(),
        if shape.records > 500_000 { 3 } else { 7 },
    );
    let scan = |source| {
        [
            IAMDX,
            "scan",
            source,
            "--format",
            "json",
            "--fail-on",
            "never",
        ]
    };
    let (python, this) = (
        std::env::var("PYTHON").unwrap_or("python3".into()),
        std::env::current_exe()?,
    );
    let this = this.to_string_lossy();
    let inflate = [&*this, "--inflate", &folder];
    let clickhouse = [
        &python,
        concat!(env!("CARGO_MANIFEST_DIR"), "/benches/trail/clickhouse.py"),
        &*folder,
    ];
    run(&[IAMDX, "import", &folder, "--store", &store])?;
    let [ours, floor, peer, stored] = measure(
        rounds,
        [&scan(&folder), &inflate, &clickhouse, &scan(&store)],
    )?;

    let (report, from_store): (serde_json::Value, serde_json::Value) = (
        serde_json::from_str(&ours.output)?,
        serde_json::from_str(&stored.output)?,
    );
    if report["coverage"]["failures"] != peer.output.trim().parse::<u64>()?
        || report["findings"] != from_store["findings"]
    {
        return Err(format!(
            "{name}: iamdx counts {} failures and ClickHouse {}, or the store's findings differ",
            report["coverage"]["failures"], peer.output
        )
        .into());
    }
    println!(
        "| {name} | {} | {} | {:.2} | {} | {:.2} | {:.2} | {:.1}× | {:.2} | {:.1}× |",
        floor.output.trim(),
        report["findings"].as_array().map_or(0, Vec::len),
        ours.seconds,
        ours.mebibytes,
        floor.seconds,
        peer.seconds,
        peer.seconds / ours.seconds,
        stored.seconds,
        ours.seconds / stored.seconds,
    );
    Ok(())
}

fn explain(root: &Path) -> Result<()> {
    let line = |index: usize| match index % 50 {
        0 => format!(
            "2026-03-09T09:00:00.{index:07}Z [DEBUG] provider.terraform-provider-aws: HTTP Response Received: http.status_code=200 error=<nil> tf_req_id={index}\n"
        ),
        _ => format!(
            "2026-03-09T09:00:00.{index:07}Z \x1b[1mmodule.app.aws_s3_object.file[\"{index}\"]: Refreshing state... [id=assets/{index}.js]\x1b[0m\n"
        ),
    };
    let mut size = 0;
    let log: String = (0..)
        .map(line)
        .take_while(|line| {
            size += line.len();
            size < 50_000_000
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

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args()
        .skip(1)
        .filter(|arg| arg != "--bench")
        .collect();
    if let [flag, folder] = &args[..]
        && flag == "--inflate"
    {
        return inflate_only(folder);
    }
    let root = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
    let is_wanted = |name: &str| args.is_empty() || args.iter().any(|arg| arg == name);
    println!(
        "| Shape | MB gzipped of JSON | Findings | `scan`, s | Peak MiB | Floor, s | ClickHouse, s | Faster by | Store, s | Store faster by |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|");
    SHAPES
        .iter()
        .filter(|(name, _)| is_wanted(name))
        .try_for_each(|(name, shape)| compare(name, *shape, &root))?;
    if is_wanted("explain") {
        explain(&root)
    } else {
        Ok(())
    }
}
