//! Markdown's syntax, for `markdown`: untrusted text goes in, and cannot become markup, a mention
//! or a link.

/// Keeps GitHub from seeing a mention or a link.
const WORD_JOINER: &str = "&#8288;";

/// Text that Markdown, HTML and GitHub's mentions and links all leave as it is.
pub(super) fn plain(text: &str) -> String {
    let words: Vec<_> = text.split(' ').map(plain_word).collect();
    words.join(" ")
}

fn plain_word(word: &str) -> String {
    let bare = word.trim_end_matches(['.', ',', ':', ';']);
    if suits_code_span(bare) {
        let punctuation = &word[bare.len()..];
        format!("`{bare}`{punctuation}")
    } else {
        escaped(word)
    }
}

/// Whether GitHub might act on the word, and backticks are enough to stop that.
fn suits_code_span(word: &str) -> bool {
    let is_name =
        word.contains(['@', '#', '/', ':', '$']) && !word.contains(['`', '<', '>', '[', '|']);
    let is_host = word.starts_with("www.") && !word.contains(['`', '<', '[']);
    is_name || is_host
}

fn escaped(word: &str) -> String {
    let is_url = word.contains("://");
    let mut text = String::new();
    for character in word.chars() {
        match character {
            '<' => text.push_str("&lt;"),
            '>' => text.push_str("&gt;"),
            '&' => text.push_str("&amp;"),
            '@' | '#' => {
                text.push('\\');
                text.push(character);
                text.push_str(WORD_JOINER);
            }
            ':' if is_url => {
                text.push(character);
                text.push_str(WORD_JOINER);
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '!' | '$' => {
                text.push('\\');
                text.push(character);
            }
            _ => text.push(character),
        }
    }
    text
}

/// A code block whose fence is longer than any run of backticks in the code.
pub(super) fn fenced(language: &str, code: &str) -> String {
    let longest_run = code
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}\n\n")
}

/// A section that opens on a click; nothing if it has no body. Neither part is escaped here.
pub(super) fn folded(title: &str, body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    let body = body.trim_end();
    format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>\n\n")
}
