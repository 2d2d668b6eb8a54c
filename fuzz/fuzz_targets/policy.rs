#![no_main]

libfuzzer_sys::fuzz_target!(|document: &str| {
    // The request is complete, so it is always decided.
    assert!(
        iamdx::internals::decide_with(document)
            .is_none_or(|answer| answer["decision"] != "unknown")
    );
});
