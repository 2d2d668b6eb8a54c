#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let facts = iamdx::internals::read_message(text);
    assert!(
        [facts.principal, facts.resource, facts.action]
            .iter()
            .flatten()
            .all(|fact| !fact.contains(char::is_control))
    );
});
