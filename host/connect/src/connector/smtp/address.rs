//! Addresses and other header values as people write them.

use lettre::{Address, message::Mailbox};
use stateward_rules::name::quote;
use url::Host;

/// Of a subject or a mailbox, so that a word which cannot be folded still fits a line.
const LONGEST_VALUE: usize = 900;

/// Exactly one, so that a comma in somebody's name cannot add a recipient.
pub fn mailbox(member: &str, text: &str) -> Result<Mailbox, String> {
    let unfit = || {
        format!(
            "`{member}` has {}, which is not one address like `Ana <ana@shop.example>`",
            quote(text)
        )
    };
    let text = one_line(member, text)?.trim();
    let parsed = text.parse().ok().or_else(|| with_unquoted_name(text));
    let Mailbox { name, email } = parsed.ok_or_else(unfit)?;
    // In its ASCII form, a domain needs no extension of the server's.
    let domain = Host::parse(email.domain())
        .map_or_else(|_| email.domain().to_owned(), |host| host.to_string());
    Ok(Mailbox::new(
        name,
        Address::new(email.user(), domain).map_err(|_| unfit())?,
    ))
}

/// The address in `text` alone, as it goes to a mail server.
pub fn mail_address(member: &str, text: &str) -> Result<String, String> {
    Ok(mailbox(member, text)?.email.to_string())
}

/// People put a name before an address without the quotes that its punctuation needs, or after it
/// in parentheses. It is only a name, unless it could be a second address.
fn with_unquoted_name(text: &str) -> Option<Mailbox> {
    let (before, address, after) = match text.split_once('<') {
        Some((before, rest)) => {
            let (address, after) = rest.split_once('>')?;
            (before.trim(), address.trim(), after.trim())
        }
        None => {
            let (address, after) = text.split_at(text.find('(')?);
            ("", address.trim(), after)
        }
    };
    let comment = match after {
        "" => "",
        _ => after.strip_prefix('(')?.strip_suffix(')')?,
    };
    let is_another_address = |word: &str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        word.contains('@') && !word.eq_ignore_ascii_case(address)
    };
    let mut words = before.split_whitespace().chain(comment.split_whitespace());
    if words.any(is_another_address) {
        return None;
    }
    let name = match before {
        "" => comment.to_owned(),
        _ => format!("{} {after}", unquoted(before)),
    };
    let name = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
    Some(Mailbox::new(name, address.parse().ok()?))
}

fn unquoted(name: &str) -> &str {
    let inside = name
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    inside.unwrap_or(name)
}

/// A domain or an IP address as `EHLO` takes it.
pub fn client_name(name: &str) -> Option<String> {
    let bare = name.trim_matches(['[', ']']).trim_start_matches("IPv6:");
    let host = Host::parse(bare).or_else(|_| Host::parse(&format!("[{bare}]")));
    match host.ok()? {
        Host::Ipv4(address) => Some(format!("[{address}]")),
        Host::Ipv6(address) => Some(format!("[IPv6:{address}]")),
        Host::Domain(domain) => {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '.';
            (domain.len() <= 255 && domain.chars().all(is_plain)).then_some(domain)
        }
    }
}

pub fn one_line<'a>(member: &str, text: &'a str) -> Result<&'a str, String> {
    if text
        .contains(|c: char| (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}'))
    {
        Err(format!(
            "`{member}` holds a line break or a control character, which cannot stand in a header"
        ))
    } else if text.len() > LONGEST_VALUE {
        Err(format!("`{member}` is longer than {LONGEST_VALUE} bytes"))
    } else {
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    #[test]
    fn punctuation_in_a_name_is_part_of_the_name() {
        for name in [
            "Sales (EU)",
            "Buying, Dept",
            "J. R. Smith, Jr.",
            "Shop: Sales; EU",
            "[Shop] Müller & Söhne",
            "Ana @ Shop",
            "sales@shop.example",
            "O'Neil \\ 5\" disks",
        ] {
            let mailbox = mailbox("to", &format!("{name} <sales@shop.example>")).unwrap();
            assert_eq!(mailbox.name.as_deref(), Some(name));
            assert_eq!(mailbox.email.to_string(), "sales@shop.example");
        }
        for (text, name) in [
            ("sales@shop.example (Sales)", "Sales"),
            ("Sales <sales@shop.example> (EU)", "Sales (EU)"),
            (
                "\"Sales, Shop\" <sales@shop.example> (EU)",
                "Sales, Shop (EU)",
            ),
        ] {
            assert_eq!(mailbox("to", text).unwrap().name.as_deref(), Some(name));
        }
    }

    #[test]
    fn what_could_be_two_addresses_is_refused() {
        for text in [
            "eve@other.example, Ana <ana@shop.example>",
            "eve@other.example <ana@shop.example>",
            "Eve <eve@other.example>, Ana <ana@shop.example>",
            "Ana <ana@shop.example>; eve@other.example",
            "Ana <ana@shop.example, eve@other.example>",
            "ana@shop.example (Ana), eve@other.example (Eve)",
            "Ana <ana@shop.example> (A), Eve <eve@other.example> (E)",
            "Team: ana@shop.example, eve@other.example;",
            "Sales (EU)",
        ] {
            let problem = mailbox("to", text).unwrap_err();
            assert!(problem.contains("not one address"), "{problem}");
        }
    }

    #[test]
    fn client_is_named_by_a_domain_or_an_address_literal() {
        for (given, sent) in [
            ("Bücher.example", Some("xn--bcher-kva.example")),
            ("192.0.2.1", Some("[192.0.2.1]")),
            ("[192.0.2.1]", Some("[192.0.2.1]")),
            ("2001:db8::1", Some("[IPv6:2001:db8::1]")),
            ("a.example\r\nQUIT", None),
            ("{secret:a}", None),
            ("", None),
        ] {
            assert_eq!(client_name(given).as_deref(), sent, "{given}");
        }
    }

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn no_name_changes_or_adds_a_recipient(name in r#"[ab é,.;:()<>@"\\\[\]]{0,12}"#) {
            if let Ok(mailbox) = mailbox("to", &format!("{name} <ana@shop.example>")) {
                let mut headers = lettre::message::header::Headers::new();
                let mailboxes = lettre::message::Mailboxes::from(mailbox);
                headers.set(lettre::message::header::To::from(mailboxes));
                let raw = format!("{headers}\r\n");
                let parsed = mail_parser::MessageParser::new().parse(&raw).unwrap();
                let to = Vec::from_iter(parsed.to().unwrap().iter().map(|one| one.address()));
                prop_assert_eq!(to, [Some("ana@shop.example")]);
            }
        }
    }
}
