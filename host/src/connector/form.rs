//! A JSON object as a form, nested with brackets: `items[0][price]=5`.

use form_urlencoded::Serializer;
use stateward_rules::{json::Tree, name::quote};

/// Each value repeats its whole path, so a deep payload can grow a great deal.
const MOST_BYTES: usize = 8 << 20;

/// Nulls and empty containers are left out, since a form cannot say them.
pub fn encode(payload: &Tree) -> Result<String, String> {
    let Tree::Object(_) = payload else { return Err("only an object can be sent as a form".into()) };
    let mut form = String::new();
    append(&mut form, None, payload).map(|()| form)
}

fn append(form: &mut String, path: Option<&str>, value: &Tree) -> Result<(), String> {
    let inner = |name: &str| path.map_or_else(|| name.to_owned(), |path| format!("{path}[{name}]"));
    match value {
        Tree::Object(members) => members.iter().try_for_each(|(name, member)| {
            // It would read as nesting, and could stand in for a member that the connector injects.
            if name.is_empty() || name.contains(['[', ']']) {
                return Err(format!(
                    "the member name {} cannot stand in a form; nest objects rather than write brackets",
                    quote(name)
                ));
            }
            append(form, Some(&inner(name)), member)
        }),
        Tree::Array(items) => {
            items.iter().enumerate().try_for_each(|(index, item)| append(form, Some(&inner(&index.to_string())), item))
        }
        _ if form.len() > MOST_BYTES => Err(format!("as a form the payload would be larger than {MOST_BYTES} bytes")),
        _ => {
            if let Some((path, text)) = path.zip(value.scalar()) {
                Serializer::for_suffix(form, 0).append_pair(path, text);
            }
            Ok(())
        }
    }
}
