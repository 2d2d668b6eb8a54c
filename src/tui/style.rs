//! The styles that `pages` and `draw` share.
//!
//! Only the terminal's own palette and attributes, so that light and dark themes both work.

use ratatui::style::{Color, Style};

use crate::model::Severity;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dim();
pub(super) const SELECTED: Style = Style::new().reversed();
pub(super) const ACCENT: Style = Style::new().fg(Color::Cyan);
pub(super) const GOOD: Style = Style::new().fg(Color::Green);

pub(super) fn severity_style(severity: Severity) -> Style {
    Style::new().fg(match severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Magenta,
        Severity::Note => Color::Green,
    })
}
