//! Text laid out for people: lines, labelled fields and tables.
//! All that the command prints is an `Output`, which escapes whatever could steer a terminal.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets::NOTHING};
use console::Term;
use stateward_rules::{Json, name::inert};

use crate::text;

/// The fewest columns that text is wrapped to.
const NARROWEST: u16 = 24;

/// What a command has to say, for programs and for people.
#[derive(Debug)]
pub struct Report {
    pub json: Json,
    pub output: Output,
}

#[derive(Debug, Default)]
pub struct Output(String);

impl Output {
    pub fn new() -> Self {
        Self::default()
    }

    /// One line.
    pub fn of(line: impl AsRef<str>) -> Self {
        let mut output = Self::new();
        output.line(line);
        output
    }

    pub fn json(json: &Json) -> Self {
        Self::of(text::compact(json))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn line(&mut self, line: impl AsRef<str>) -> &mut Self {
        self.0 += &inert(line.as_ref());
        self.0.push('\n');
        self
    }

    /// Adds text whose line breaks are our own.
    pub fn block(&mut self, block: &str) -> &mut Self {
        block.lines().fold(self, Self::line)
    }

    /// Adds a guest's output, marked so that it cannot pass for ours.
    pub fn printed(&mut self, log: &str) -> &mut Self {
        log.lines()
            .fold(self, |output, line| output.line(format!("  | {line}")))
    }

    /// Adds a guest's output under a title, if there is any.
    pub fn log(&mut self, title: &str, log: &str) -> &mut Self {
        if log.is_empty() {
            self
        } else {
            self.gap().line(title).printed(log)
        }
    }

    /// Adds a line for each field that has a value.
    pub fn fields<'a>(&mut self, fields: impl IntoIterator<Item = (&'a str, String)>) -> &mut Self {
        let fields: Vec<_> = fields
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let width = fields
            .iter()
            .map(|(label, _)| label.len())
            .max()
            .unwrap_or(0);
        fields.iter().fold(self, |output, (label, value)| {
            output.line(format!("{label:width$}  {value}"))
        })
    }

    /// Adds a table, if it has rows, without the columns that are empty throughout.
    pub fn table<const N: usize>(
        &mut self,
        heads: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> &mut Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let shown: Vec<_> = (0..N)
            .filter(|column| rows.iter().any(|row| !row[*column].is_empty()))
            .collect();
        if shown.is_empty() {
            return self;
        }
        let cells = |row: &[String; N]| shown.iter().map(|column| inert(&row[*column])).collect();
        let rows = [heads.map(String::from)]
            .iter()
            .chain(&rows)
            .map(cells)
            .collect();
        self.gap().block(&lay_out(rows, terminal_width()))
    }

    /// Says `line` if nothing else has been said.
    pub fn or_else(&mut self, line: impl AsRef<str>) -> &mut Self {
        if self.0.is_empty() {
            self.line(line)
        } else {
            self
        }
    }

    /// Sets what follows apart from what came before.
    pub fn gap(&mut self) -> &mut Self {
        if self.0.is_empty() {
            self
        } else {
            self.line("")
        }
    }
}

/// The columns that output has, if it goes to a terminal.
fn terminal_width() -> Option<u16> {
    Term::stdout().size_checked().map(|(_, columns)| columns)
}

/// Aligns `rows`. Only the last column gives way to `width`, so that ids stay whole for copying: it
/// wraps, or else it goes beneath its row.
fn lay_out(mut rows: Vec<Vec<String>>, width: Option<u16>) -> String {
    let mut table = Table::new();
    table.load_preset(NOTHING).add_rows(&rows);
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    let widths = table.column_max_content_widths();
    let (Some(width), Some((last, fixed))) = (width, widths.split_last()) else {
        return table.trim_fmt();
    };
    let room = fixed.iter().fold(width, |room, column| {
        room.saturating_sub(*column).saturating_sub(2)
    });
    if *last <= room {
        table.trim_fmt()
    } else if room >= NARROWEST {
        table.set_constraints(fixed.iter().map(|_| ColumnConstraint::ContentWidth));
        table
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(width)
            .trim_fmt()
    } else {
        let beneath: Vec<_> = rows.iter_mut().filter_map(Vec::pop).collect();
        let above = lay_out(rows, None);
        let row = |(above, beneath): (&str, &String)| format!("{above}\n{}", indented(beneath));
        above.lines().zip(&beneath).map(row).collect()
    }
}

fn indented(line: &str) -> String {
    if line.is_empty() {
        String::new()
    } else {
        format!("    {line}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_aligns_wide_text_drops_empty_columns_and_keeps_each_row_on_one_line() {
        let rows = [["請求", "", "a\nb"], ["x", "", "c"]].map(|row| row.map(String::from));
        let mut output = Output::new();
        output.table(["KEY", "OWNER", "NOTE"], rows);
        assert_eq!(output.as_str(), "KEY   NOTE\n請求  a\\nb\nx     c\n");
    }

    #[test]
    fn only_the_last_column_gives_way_to_a_narrow_terminal() {
        let lines = |width| {
            let row = [
                "eff_0123456789",
                "not sent: the order changed after approval",
            ]
            .map(String::from);
            lay_out(vec![row.into()], Some(width))
                .lines()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            lines(58),
            ["eff_0123456789  not sent: the order changed after approval"]
        );
        assert_eq!(
            lines(48),
            [
                "eff_0123456789  not sent: the order changed",
                "                after approval"
            ]
        );
        assert_eq!(
            lines(30),
            [
                "eff_0123456789",
                "    not sent: the order changed after approval"
            ]
        );
    }

    #[test]
    fn a_guests_log_cannot_pass_for_our_own_lines() {
        let mut output = Output::new();
        output.log("Log", "one\r\nerror: two\r\u{1b}[K");
        assert_eq!(
            output.as_str(),
            "Log\n  | one\n  | error: two\\r\\u{1b}[K\n"
        );
    }
}
