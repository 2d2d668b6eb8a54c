//! `iamdx import`, and what a store gives back, even after a kill or damage.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use crate::support::trail::{delivery, demo, with_secrets};
use crate::support::{Sandbox, gzip};

fn with_logs() -> Sandbox {
    let sandbox = Sandbox::new();
    for (index, chunk) in demo().chunks(40).enumerate() {
        sandbox.write(&format!("logs/{index}.json.gz"), gzip(delivery(chunk)));
    }
    sandbox
}

fn files(sandbox: &Sandbox, folder: &str) -> Vec<PathBuf> {
    walkdir::WalkDir::new(sandbox.path(folder))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .collect()
}

#[test]
fn a_store_grows_once_a_file_and_gives_the_findings_of_its_logs() {
    let sandbox = with_logs();
    sandbox
        .run(&["import", "logs/0.json.gz", "--store", "store"])
        .expect(0, "Imported 40 records");
    sandbox
        .run(&["import", "logs", "--store", "store"])
        .expect(0, "Imported 598 records from 15 files. Passed over 1 file");
    sandbox
        .feed(
            &["import", "-", "--store", "store"],
            std::fs::read(sandbox.path("logs/3.json.gz")).unwrap(),
        )
        .expect(0, "Imported 0 records");
    let raw = sandbox.json(&["scan", "logs"]);
    let stored = sandbox.json(&["scan", "store"]);
    for part in [
        "/findings",
        "/unexplained",
        "/coverage/records",
        "/coverage/failures",
        "/coverage/expected_failures",
    ] {
        assert_eq!(raw.pointer(part), stored.pointer(part));
    }
    let narrowed = sandbox.json(&["scan", "store", "--source-account", "444455556666"]);
    assert_eq!(narrowed["coverage"]["records"], 1);
    assert!(
        narrowed["coverage"]["notes"]
            .to_string()
            .contains("accounts other than 444455556666")
    );
}

#[test]
fn a_store_holds_no_secret() {
    use polars::prelude::{ParquetReader, SerReader};
    let sandbox = Sandbox::new();
    sandbox
        .write("trail", delivery(&with_secrets()))
        .run(&["import", "trail", "--store", "store"])
        .expect(0, "Imported 2 records");
    let frame =
        ParquetReader::new(std::fs::File::open(&files(&sandbox, "store/events")[0]).unwrap())
            .finish()
            .unwrap();
    let text: String = frame
        .columns()
        .iter()
        .filter_map(|column| column.str().ok())
        .flat_map(|column| column.iter().flatten())
        .collect();
    assert!(
        text.contains("masterUserPassword") && !text.contains("SECRET"),
        "{text}"
    );
}

#[test]
fn a_kill_at_any_moment_loses_and_doubles_nothing() {
    let sandbox = with_logs();
    for (attempt, pause) in [0, 10, 20, 30, 45, 60, 90, 130, 200]
        .into_iter()
        .enumerate()
    {
        let store = format!("store-{attempt}");
        let mut child = sandbox
            .command(&["import", "logs", "--store", &store])
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(pause));
        child.kill().and_then(|()| child.wait()).unwrap();
        sandbox
            .run(&["import", "logs", "--store", &store])
            .expect(0, "Imported");
        assert_eq!(
            sandbox.json(&["scan", &store, "--rule", "clock-skew"])["coverage"]["records"],
            638,
            "killed after {pause} ms"
        );
    }
}

/// Moves parts back to where an import keeps them until their batch is recorded.
fn unpublish(sandbox: &Sandbox, parts: &[PathBuf]) {
    for part in parts {
        let staged = format!("store/staging/{}.tmp", part.file_name().unwrap().display());
        std::fs::rename(part, sandbox.path(&staged)).unwrap();
    }
}

/// The two states that a kill can leave, made by hand, since a timed kill rarely lands in them.
#[test]
fn a_half_written_batch_is_finished_or_dropped() {
    let sandbox = with_logs();
    sandbox
        .run(&["import", "logs", "--store", "store"])
        .expect(0, "Imported 638");
    let parts = files(&sandbox, "store/events");
    unpublish(&sandbox, &parts);
    assert_eq!(sandbox.json(&["scan", "store"])["coverage"]["records"], 638);
    sandbox
        .run(&["import", "logs", "--store", "store"])
        .expect(0, "Imported 0 records");
    unpublish(&sandbox, &parts);
    std::fs::remove_file(sandbox.path("store/batches/00000001.json")).unwrap();
    sandbox
        .run(&["import", "logs", "--store", "store"])
        .expect(0, "Imported 638");
    assert_eq!(
        (
            files(&sandbox, "store/events").len(),
            files(&sandbox, "store/staging").len()
        ),
        (parts.len(), 0)
    );
}

#[test]
fn a_second_writer_a_foreign_folder_and_damage_are_refused() {
    let sandbox = with_logs();
    sandbox
        .run(&["import", "logs", "--store", "logs"])
        .expect(2, "is no store");
    sandbox
        .run(&["import", "logs", "--store", "store"])
        .expect(0, "Imported");
    let lock = std::fs::File::open(sandbox.path("store/lock")).unwrap();
    lock.lock().unwrap();
    sandbox
        .run(&["import", "logs", "--store", "store"])
        .expect(2, "another import is writing");
    std::fs::write(&files(&sandbox, "store/events")[0], "PAR1").unwrap();
    sandbox
        .run(&["scan", "store"])
        .expect(3, "this part of the store is damaged");
    sandbox
        .write(
            "store/iamdx-store.json",
            json!({"iamdx_store": 99}).to_string(),
        )
        .run(&["scan", "store"])
        .expect(2, "upgrade iamdx");
}
