//! Failures over time.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Sparkline;

use super::widgets::panel;
use crate::model::{Finding, Time};
use crate::report::words;
use crate::tui::board::Board;
use crate::tui::pages::{ACCENT, DIM};

/// Short of a full cell, so that the rows of a list stay apart.
const BLOCKS: [char; 6] = ['▁', '▂', '▃', '▄', '▅', '▆'];

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, board: &Board) {
    let Some((from, to)) = board.span().filter(|_| area.height > 0) else {
        return;
    };
    let mut bars = vec![0_u64; usize::from(area.width - 2)];
    let (length, columns) = (to.0 - from.0 + 1, bars.len() as i64);
    for occurrence in board.shown().flat_map(|finding| board.in_range(finding)) {
        bars[((occurrence.time.0 - from.0) * columns / length) as usize] += 1;
    }
    let (total, peak) = (
        bars.iter().sum::<u64>(),
        bars.iter().copied().max().unwrap_or(0),
    );
    let block = panel(&format!(
        "{} over time",
        crate::text::counted(total, "failure")
    ))
    .title(
        Line::styled(
            format!(
                " peak {peak} in {} ",
                Time((length + columns - 1) / columns).after(Time(0))
            ),
            DIM,
        )
        .right_aligned(),
    )
    .title_bottom(Line::styled(format!(" {} ", words::clock(from)), DIM))
    .title_bottom(Line::styled(format!(" {} UTC ", words::clock(to)), DIM).right_aligned());
    // One failure beside a thousand must still show.
    let least = peak.div_ceil(u64::from(area.height - 2).max(1) * 8);
    let visible = bars
        .iter()
        .map(|&count| if count == 0 { 0 } else { count.max(least) });
    frame.render_widget(
        Sparkline::default()
            .block(block)
            .style(ACCENT)
            .data(visible.collect::<Vec<_>>()),
        area,
    );
}

pub(super) fn sparkline(finding: &Finding, span: Option<(Time, Time)>, width: usize) -> String {
    let bars = span
        .filter(|_| width > 0)
        .map(|span| words::histogram(&finding.occurrences, span, width))
        .unwrap_or_default();
    let peak = bars.iter().copied().max().unwrap_or(0);
    bars.iter()
        .map(|&count| {
            if count == 0 {
                ' '
            } else {
                BLOCKS[((count * BLOCKS.len() as u64).div_ceil(peak.max(3)) - 1) as usize]
            }
        })
        .collect()
}
