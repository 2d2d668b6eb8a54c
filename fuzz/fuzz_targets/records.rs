#![no_main]

use iamdx::internals::{Logs, Rules};

static RULES: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(Rules::built_in);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let report = RULES.scan(&Logs::decode(bytes));
    assert!(report.coverage.failures <= report.coverage.records);
    assert!(
        report
            .findings
            .iter()
            .all(|finding| !finding.summary.contains(char::is_control))
    );
});
