//! What the tests share: a place to run iamdx, made-up inputs, and a stand-in for AWS.

mod files;
mod sandbox;
pub mod server;
pub mod trail;

pub use files::{between, gzip, read_testdata, tar, testdata, utf16, zip};
pub use sandbox::{Run, Sandbox, rules_of};

/// Every value of `--format` for a report.
pub const FORMATS: [&str; 6] = ["text", "json", "markdown", "sarif", "junit", "html"];
