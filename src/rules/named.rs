//! Named patterns: `(?&name)` stands for a pattern in the rule's own `[patterns]`, or in
//! `shared-patterns.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::error::Fault;

pub(super) type NamedPatterns = BTreeMap<String, String>;

const REFERENCE: &str = "(?&";
const MAX_NESTING: usize = 16;
const MAX_EXPANDED_BYTES: usize = 1 << 20;

pub(super) static SHARED: LazyLock<NamedPatterns> = LazyLock::new(|| {
    toml::from_str(include_str!("shared-patterns.toml")).expect("the tests load the built-in rules")
});

/// The pattern with every name written out.
pub(super) fn expand(pattern: &str, own: &NamedPatterns) -> Result<String, Fault> {
    let mut expanded = String::with_capacity(pattern.len());
    append(&mut expanded, pattern, own, 0)?;
    Ok(expanded)
}

fn append(out: &mut String, pattern: &str, own: &NamedPatterns, depth: usize) -> Result<(), Fault> {
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once(REFERENCE) {
        out.push_str(before);
        let backslashes = before.len() - before.trim_end_matches('\\').len();
        if backslashes % 2 == 1 {
            // `\(?&` is an optional bracket before an ampersand.
            out.push_str(REFERENCE);
            rest = after;
            continue;
        }
        let (name, after) = after.split_once(')').unwrap_or((after, ""));
        let Some(named) = own.get(name).or_else(|| SHARED.get(name)) else {
            return Err(Fault::UnknownPattern(name.into()));
        };
        if depth == MAX_NESTING || out.len() > MAX_EXPANDED_BYTES {
            return Err(Fault::EndlessPattern(name.into()));
        }
        // A shared pattern means the same in every rule, whatever names the rule defines.
        let scope = if own.contains_key(name) { own } else { &SHARED };
        out.push_str("(?:");
        append(out, named, scope, depth + 1)?;
        out.push(')');
        rest = after;
    }
    out.push_str(rest);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own() -> NamedPatterns {
        [
            ("verb", "get|put"),
            ("call", "(?&verb)object"),
            ("loop", "a(?&loop)"),
        ]
        .map(|(name, pattern)| (name.to_owned(), pattern.to_owned()))
        .into()
    }

    #[test]
    fn names_nest_and_keep_their_alternatives_together() {
        assert_eq!(
            expand("s3:(?&call)$", &own()).unwrap(),
            "s3:(?:(?:get|put)object)$"
        );
        assert_eq!(expand(r"(\(?&verb)", &own()).unwrap(), r"(\(?&verb)");
    }

    #[test]
    fn an_unknown_or_endless_name_is_refused() {
        assert!(matches!(
            expand("(?&noun)", &own()),
            Err(Fault::UnknownPattern(_))
        ));
        assert!(matches!(
            expand("(?&loop)", &own()),
            Err(Fault::EndlessPattern(_))
        ));
    }
}
