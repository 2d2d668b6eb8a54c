//! Tests of the evaluator, most of them through lines of `simulate --batch`.

mod conditions;
mod fixtures;
mod layers;
mod properties;
mod stored;
mod trace;
