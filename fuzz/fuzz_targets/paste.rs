#![no_main]

static DIAGNOSER: std::sync::LazyLock<iamdx::Diagnoser> =
    std::sync::LazyLock::new(iamdx::Diagnoser::default);

libfuzzer_sys::fuzz_target!(|text: &str| {
    for finding in DIAGNOSER.explain(text).findings {
        assert!(!finding.summary.contains(char::is_control));
        assert!(
            finding
                .fixes
                .iter()
                .all(|fix| text.contains("cannot be worded")
                    || !fix.text.contains("cannot be worded"))
        );
    }
});
