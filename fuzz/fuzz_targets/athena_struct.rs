#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(
        iamdx::internals::read_athena_struct(text)
            .is_none_or(|value| value.is_object() || value.is_array())
    );
});
