//! Input that is not UTF-8: iamdx refuses it with advice, or reads it and says what was lost.

use crate::support::trail::{SCP_DENIAL, delivery, failing_part};
use crate::support::{Sandbox, read_testdata, rules_of};

const ADVICE: &str = "save the file as UTF-8";

/// UTF-16 without a byte order mark, in both byte orders.
fn unmarked_utf16(text: &str) -> [Vec<u8>; 2] {
    [
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ]
}

#[test]
fn a_paste_in_unmarked_utf16_is_refused() {
    for bytes in unmarked_utf16(SCP_DENIAL) {
        let sandbox = Sandbox::new();
        sandbox.feed(&["explain"], &bytes).expect(2, ADVICE);
        sandbox
            .write("paste.txt", bytes)
            .run(&["explain", "--file", "paste.txt"])
            .expect(2, ADVICE);
    }
}

#[test]
fn an_iam_file_in_unmarked_utf16_is_refused() {
    for bytes in unmarked_utf16(&read_testdata("formats/v1/snapshot.json")) {
        Sandbox::new()
            .write("iam.json", bytes)
            .run(&["scan", "--iam", "iam.json"])
            .expect(2, ADVICE);
    }
}

#[test]
fn a_log_in_unmarked_utf16_is_refused_even_in_a_folder() {
    let log = delivery(&failing_part());
    for bytes in unmarked_utf16(&log) {
        let sandbox = Sandbox::new();
        sandbox
            .write("logs/a.json", bytes)
            .run(&["scan", "logs"])
            .expect(2, ADVICE);
        // Beside a good log it must not pass for a stray file: its failures would go unreported.
        sandbox
            .write("logs/b.json", &log)
            .run(&["scan", "logs"])
            .expect(3, ADVICE);
    }
}

#[test]
fn a_paste_with_a_latin1_byte_is_explained_with_a_note() {
    let paste = [&b"Deploying caf\xe9\n"[..], SCP_DENIAL.as_bytes()].concat();
    let sandbox = Sandbox::new();
    sandbox.write("paste.txt", paste);
    let args = ["explain", "--file", "paste.txt"];
    sandbox.run(&args).expect(0, "are not UTF-8");
    let report = sandbox.json(&args);
    assert_eq!(rules_of(&report), ["scp-deny"]);
    let notes = report["coverage"]["notes"].to_string();
    assert!(notes.contains("are not UTF-8"), "{notes}");
}
