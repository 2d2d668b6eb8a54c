//! What the wording of one line says of its part in an error. `block` and `extent` weigh the signs.

use crate::text::pattern;

/// Terraform's `Error:`, and the list items of its old releases.
pub(super) fn is_headline(text: &str) -> bool {
    text.starts_with("Error: ")
        || text == "Error:"
        || pattern!(r"^ *\t?\* (?:module\.|data\.|provider\.|[a-z0-9]+_[a-z0-9_]+\.)")
            .is_match(text)
}

/// A line that says a new failure starts here.
pub(super) fn starts_error(text: &str) -> bool {
    pattern!(concat!(
        r"An error occurred \(|^ *(?:[Ee]rror|ERROR|[Ff]atal|FATAL)(?:[: ]|$)",
        r"|^[A-Za-z.]+(?:Exception|Error)(?::| \[)|_FAILED|^Exception in",
        r"|^(?:User: |AccessDenied|Unable to |Failed to |Warning: |Traceback)",
    ))
    .is_match(text)
}

pub(super) fn states_a_failure(text: &str) -> bool {
    pattern!(
        r"is not authorized to perform|is forbidden: |operation error [A-Z]|\[ERROR\]|level=error"
    )
    .is_match(text)
}

/// A line that gives the cause or the particulars of the failure before it.
pub(super) fn is_cause(text: &str) -> bool {
    pattern!(concat!(
        r"^[ \t]*(?:[Cc]aused by|AWS Error|Error message|Original ?Error|While waiting|last error",
        r"|--->|Error (?:Code|Message))",
    ))
    .is_match(text)
}

/// Progress and prompts, which end an error.
pub(super) fn is_chatter(text: &str) -> bool {
    pattern!(concat!(
        r"^[a-z][^ ]*: (?:Creat|Destr|Modif|Refresh|Read|Still|Provision)",
        r"|^(?:\$|PS [^ ]*>|[^ ]+@[^ ]+[$#]) |^Terraform does not automatically",
        r"|^(?:Releasing|Acquiring) state lock|^make(?:\[[0-9]+\])?: ",
        r"|^Error: (?:Process completed|Terraform exited)|^##\[|^(?:Plan|Outputs):",
    ))
    .is_match(text)
}

pub(super) fn is_stack_frame(text: &str) -> bool {
    pattern!(concat!(
        r#"^[ \t]+(?:at [^ ]+(?: ?\(|:[0-9])|at (?:async|new) |File "[^"]+", line "#,
        r"|\.\.\. [0-9]+ (?:more|common)|from [^ ]+:[0-9]+:in )",
    ))
    .is_match(text)
}

/// The line leaves a sentence open, or announces what follows.
pub(super) fn is_unfinished(text: &str) -> bool {
    (text.ends_with([':', ',', '(', '{']) && !heads_a_list(text))
        || text.ends_with("cannot be assumed.")
}

/// `2 errors occurred:`
pub(super) fn heads_a_list(text: &str) -> bool {
    text.ends_with("occurred:")
}

/// `* ADDRESS: 1 error(s) occurred:` heads the item that follows it.
pub(super) fn heads_one_item(text: &str) -> bool {
    text.ends_with("1 error(s) occurred:") || text.ends_with("1 error occurred:")
}

/// These go on to quote the error behind them.
pub(super) fn introduces_a_quote(text: &str) -> bool {
    text.contains("cannot be assumed")
        || text.contains("Cannot assume")
        || text.contains("valid credential sources")
}
