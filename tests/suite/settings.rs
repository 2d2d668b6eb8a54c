//! The files that silence or adjust findings: a baseline, and iamdx.toml.

use serde_json::json;

use crate::support::trail::with_nasty_trail;
use crate::support::{Run, Sandbox, rules_of};

#[test]
fn a_baseline_lets_only_new_findings_fail() {
    let sandbox = with_nasty_trail();
    sandbox
        .run(&["scan", "--demo", "--write-baseline", "known.json"])
        .expect(1, "6 findings");
    sandbox
        .run(&["scan", "--demo", "--baseline", "known.json"])
        .expect(0, "6 findings silenced by the baseline");
    sandbox
        .run(&["scan", "trail.json", "--baseline", "known.json"])
        .expect(1, "In the baseline but no longer found");
    sandbox
        .run(&["scan", "--demo", "--baseline", "trail.json"])
        .expect(2, "cannot read the baseline trail.json");
}

#[test]
fn the_configuration_is_found_upward_and_checked() {
    let sandbox = Sandbox::new();
    let config = "[defaults]\nformat = 'json'\n\
                  [severity]\nmissing-passrole = 'note'\n\
                  [accounts]\n111122223333 = 'prod'\n\
                  [[ignore]]\ncaller = 'vault'\nreason = 'moving'\n\
                  [[ignore]]\nrule = 'oidc-*'\nreason = 'old'\nexpires = 2020-01-31\n";
    sandbox
        .write("iamdx.toml", config)
        .write("deep/er/.keep", "");
    let child = sandbox
        .command(&["scan", "--demo", "--account", "prod"])
        .current_dir(sandbox.path("deep/er"))
        .spawn()
        .unwrap();
    let report = Run::of(child).json();
    assert_eq!(
        rules_of(&report),
        [
            "oidc-trust-mismatch",
            "identity-no-allow",
            "instance-profile-no-role",
            "missing-passrole",
            "iam-propagation-delay"
        ]
    );
    assert_eq!(report["findings"][0]["facts"]["account_name"], "prod");
    assert_eq!(
        (
            &report["suppressed"]["by_config"],
            &report["suppressed"]["expired_ignores"]
        ),
        (&json!(1), &json!(["old (until 2020-01-31)"]))
    );
    for (from, to, complaint) in [
        ("format", "fromat", "line 2: unknown field `fromat`"),
        ("reason = 'moving'", "", "missing field `reason`"),
        ("missing-passrole", "passrole", "no rule \"passrole\""),
    ] {
        sandbox
            .write("iamdx.toml", config.replace(from, to))
            .run(&["scan", "--demo"])
            .expect(2, complaint)
            .expect(2, "iamdx.toml");
    }
}
