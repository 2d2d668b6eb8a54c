//! What the README and docs/ show is what iamdx does.

use crate::support::trail::SCP_DENIAL;
use crate::support::{Sandbox, between, read_testdata, rules_of, testdata, utf16};

#[test]
fn the_readme_shows_real_output() {
    let readme = read_testdata("../README.md");
    let shown = between(&readme, "```console\n$ iamdx ", "```");
    let (command, output) = shown.split_once('\n').unwrap();
    let printed = Sandbox::new()
        .run(&command.split(' ').collect::<Vec<_>>())
        .stdout;
    for part in output.split("…\n") {
        assert!(
            printed.contains(part),
            "the README has:\n{part}\niamdx prints:\n{printed}"
        );
    }
}

#[test]
fn rule_reference_is_current() {
    let path = testdata("../docs/rules.md");
    let generated = Sandbox::new().run(&["rules", "show"]).stdout;
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == generated,
        "run UPDATE_DOCS=1 cargo test rule_reference"
    );
}

#[test]
fn the_documented_rule_works_and_its_faults_name_the_file() {
    let guide = read_testdata("../docs/writing-rules.md");
    let rule = between(&guide, "```toml\n", "```");
    let sandbox = Sandbox::new();
    let paste = format!(
        "{SCP_DENIAL}: arn:aws:organizations::1:policy/o-1/service_control_policy/p-freeze01"
    );
    sandbox.write("mine/freeze.toml", utf16(&rule.replace('\n', "\r\n")));
    assert_eq!(
        rules_of(&sandbox.json(&["explain", "--rules", "mine", &paste])),
        ["deploy-freeze"]
    );
    for (from, to, complaint) in [
        ("rank =", "rnak =", "unknown field `rnak`"),
        (
            "links =",
            "checks = [\"psychic\"]\nlinks =",
            "unknown variant `psychic`",
        ),
        ("{{ action }}", "{{ acton }}", "\"acton\" is no placeholder"),
        (
            "--policy-id p-freeze01",
            "--policy-id '{{ deny_policy }}'",
            "inside shell quotes",
        ),
        ("version = 2", "version = 3", "upgrade iamdx"),
    ] {
        sandbox.write("mine/freeze.toml", rule.replace(from, to));
        sandbox
            .run(&["explain", "--rules", "mine", &paste])
            .expect(2, complaint)
            .expect(2, "freeze.toml");
    }
}
