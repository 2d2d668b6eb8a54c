//! The made-up trail that both benchmarks read.

mod chance;
mod generate;
mod record;

pub use generate::Shape;
