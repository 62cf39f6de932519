//! Makes text from a guest or a tenant safe to show: it must not steer a terminal, nor pass for a line of ours.

/// Whether a terminal would act on `c` instead of showing it. The bidirectional marks can reorder what a
/// person reads.
pub fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with every character that steers spelled out.
pub fn inert(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}
