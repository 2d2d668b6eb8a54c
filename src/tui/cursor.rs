//! The place in a list, shared by the lists of findings, failures and calls.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    /// The selected row.
    pub at: usize,
    /// The first row on screen.
    pub top: usize,
}

impl Cursor {
    pub fn step(&mut self, by: isize, length: usize) {
        let last = length.saturating_sub(1);
        self.at = self.at.saturating_add_signed(by).min(last);
    }

    /// Scrolls as little as keeps the selection, and the row above it, on screen.
    pub fn reveal(&mut self, height: usize, length: usize) {
        let row_above = self.at.saturating_sub(1);
        let last_page = length.saturating_sub(height);
        let selection_at_bottom = (self.at + 1).saturating_sub(height.max(1));
        let top = self.top.min(row_above).min(last_page);
        self.top = top.max(selection_at_bottom);
    }
}
