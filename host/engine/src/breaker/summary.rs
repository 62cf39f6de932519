//! What a breaker says of the failure that opened it. That goes into a task and to every instance
//! that waits, where no erasure looks, so it leaves out whatever may quote the one failed request.

/// Errors that begin like this are in the host's own words throughout.
const OWN_WORDS: [&str; 3] = [
    "could not connect: ",
    "no answer: ",
    "no OAuth access token could be had: ",
];
/// A code such as `daily_quota_exceeded` is kept if it has one of these parts.
const CODE_PARTS: [&str; 8] = [
    "quota",
    "limit",
    "key",
    "auth",
    "authentication",
    "token",
    "scope",
    "billing",
];

pub fn summary(error: &str) -> String {
    if OWN_WORDS.iter().any(|start| error.starts_with(start)) {
        return error.to_owned();
    }
    let Some((status, rest)) = split_at_status(error) else {
        return "the health overview has the last error".into();
    };
    if rest.starts_with([',', ';']) {
        let remark = rest.split(": ").next().unwrap_or_default();
        return format!("{status}{remark}");
    }
    let mut words = rest.split(|c: char| c.is_whitespace() || "\":,{}[]".contains(c));
    match words.find(|word| is_code(word)) {
        Some(code) => format!("{status} ({code})"),
        None => status.to_owned(),
    }
}

/// Its first `HTTP 503` or `SMTP 451`, and what follows that.
fn split_at_status(error: &str) -> Option<(&str, &str)> {
    let starts = ["HTTP ", "SMTP "].map(|protocol| error.find(protocol));
    let start = starts.into_iter().flatten().min()?;
    let (status, rest) = error[start..].split_at_checked("HTTP 503".len())?;
    let has_digits = status.bytes().rev().take(3).all(|it| it.is_ascii_digit());
    has_digits.then_some((status, rest))
}

fn is_code(word: &str) -> bool {
    word.contains('_')
        && word.chars().all(|c| c.is_ascii_lowercase() || c == '_')
        && word.split('_').any(|part| CODE_PARTS.contains(&part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summary_keeps_the_status_and_drops_what_the_other_side_wrote() {
        for (error, expected) in [
            (r#"HTTP 500: {"to":"ann_lee@example.com"}"#, "HTTP 500"),
            (
                r#"HTTP 429: {"user":"ann_lee","name":"daily_quota_exceeded"}"#,
                "HTTP 429 (daily_quota_exceeded)",
            ),
            ("SMTP 451 at RCPT: <ann@example.com> is busy", "SMTP 451"),
            ("HTTP 502 for ann@example.com", "HTTP 502"),
            ("HTTP 429, a rate limit", "HTTP 429, a rate limit"),
            ("no answer: timed out", "no answer: timed out"),
        ] {
            assert_eq!(summary(error), expected);
        }
        for error in ["no row for ann", "HTTP ann", "HTTP aänn"] {
            assert!(!summary(error).contains("nn"), "{error}");
        }
    }
}
