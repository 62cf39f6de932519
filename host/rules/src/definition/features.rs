//! The host features that a definition can list in `requires`.

use serde::Deserialize;

use crate::{
    Json,
    name::{quote, suggest},
};

const FEATURES: [&str; 4] = ["children", "cron_timers", "groups", "runs"];

#[derive(Deserialize)]
struct Requirements {
    requires: Vec<String>,
}

/// Fails if the definition requires a feature that this host lacks. Its other members may then be
/// of a later host too, so this is read first and by itself.
pub(super) fn check(definition: &Json) -> Result<(), String> {
    // A `requires` of the wrong type is reported with the document's other mistakes.
    let Ok(Requirements { requires }) = serde_json::from_str(definition.as_str()) else {
        return Ok(());
    };
    match requires.iter().find(|it| !FEATURES.contains(&it.as_str())) {
        None => Ok(()),
        Some(lacking) => Err(format!(
            "the workflow requires the feature {}, which this host lacks; upgrade the host, or \
             mend the name ({})",
            quote(lacking),
            suggest(lacking, FEATURES)
        )),
    }
}
