//! Runs commands, and measures their time and memory.

use std::error::Error;
use std::process::Command;
use std::time::Instant;

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub const IAMDX: &str = env!("CARGO_BIN_EXE_iamdx");

pub struct Measured {
    pub seconds: f64,
    pub mebibytes: u64,
    pub output: String,
}

pub fn run(command: &[&str]) -> Result<Measured> {
    let start = Instant::now();
    let done = Command::new("time")
        .args(["-f", "%M"])
        .args(command)
        .output()?;
    let seconds = start.elapsed().as_secs_f64();
    let stderr = String::from_utf8(done.stderr)?;
    if !done.status.success() {
        return Err(format!("{command:?} failed: {stderr}").into());
    }
    let mebibytes = stderr.lines().last().unwrap_or_default().parse::<u64>()? / 1024;
    Ok(Measured {
        seconds,
        mebibytes,
        output: String::from_utf8(done.stdout)?,
    })
}

/// Each command's median time, and its highest peak of memory (from GNU time). The commands take
/// turns, so that a slow spell of the machine falls on all alike. An untimed run starts each turn:
/// it warms the cache, and the memory that a virtual machine gives back while another command runs.
pub fn measure<const N: usize>(rounds: usize, commands: [&[&str]; N]) -> Result<[Measured; N]> {
    let mut all = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (command, runs) in commands.iter().zip(&mut all) {
            run(command)?;
            runs.push(run(command)?);
        }
    }
    Ok(all.map(|mut runs| {
        let mebibytes = runs
            .iter()
            .map(|run| run.mebibytes)
            .max()
            .unwrap_or_default();
        runs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        Measured {
            mebibytes,
            ..runs.swap_remove(rounds / 2)
        }
    }))
}
