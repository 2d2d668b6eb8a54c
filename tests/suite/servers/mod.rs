//! Tests that need moto, Trino or Chromium. `scripts/server-tests` installs and starts them, and
//! runs these.

mod chromium;
mod moto;
mod trino;

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run scripts/server-tests"))
}
