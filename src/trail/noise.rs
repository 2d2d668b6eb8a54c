//! Failures that healthy tools cause on every run.

use crate::message::normal_code;

/// Judges the operation and the code together: a missing role matters to AttachRolePolicy, and not to GetRole.
pub(crate) fn is_expected(service: &str, operation: &str, code: &str, message: &str) -> bool {
    let code = normal_code(code);
    let starts = |verbs: &[&str]| verbs.iter().any(|verb| operation.starts_with(verb));
    let throttled = code.contains("throttl")
        || matches!(
            code.as_str(),
            "requestlimitexceeded" | "toomanyrequests" | "slowdown"
        );
    let absent = code.starts_with("nosuch")
        || code.contains("notfound")
        || code.contains("nonexistent")
        || code.contains("doesnotexist");
    // KMS says "not found" of a key that is in another account or region.
    let about_a_key = service == "kms" || code.contains("kms");
    let probe = starts(&[
        "Get",
        "List",
        "Describe",
        "Head",
        "BatchGet",
        "Delete",
        "Revoke",
        "Deregister",
    ]);
    throttled
        || absent && probe && !about_a_key
        || matches!(
            code.as_str(),
            "dryrunoperation" | "conditionalcheckfailed" | "notmodified" | "preconditionfailed"
        )
        || code == "resourcealreadyexists" && starts(&["CreateLogGroup", "CreateLogStream"])
        || service == "cloudformation"
            && (probe && message.ends_with("does not exist")
                || message.starts_with("No updates are"))
}
