//! Which queued and kept deliveries are a person's.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use stateward_base::Result;
use stateward_rules::{Json, json::Tree};
use stateward_store::{
    Store, decode,
    subjects::{Person, ScanCursor, Strictness::Strict, UnfinishedDelivery},
};

/// The next page of them, and where to go on. `None` once there are no more.
pub async fn next_page(
    store: &Store,
    tenant: &str,
    person: &Person,
    cursor: &ScanCursor,
) -> Result<Option<(Vec<UnfinishedDelivery>, ScanCursor)>> {
    let mut page = store.unfinished_deliveries(tenant, person, cursor).await?;
    if let Some((deliveries, _)) = &mut page {
        deliveries.retain(|delivery| is_about(delivery, person));
    }
    Ok(page)
}

fn is_about(delivery: &UnfinishedDelivery, person: &Person) -> bool {
    if person.is(&delivery.record.key) {
        return true;
    }
    // Somebody else's event must not be lost to a chance match.
    if delivery.has_instance && !person.is_distinctive() {
        return false;
    }
    let is_in_bytes = |body: String| person.is_in(&body, Strict);
    person.is_in(&delivery.request, Strict) || undecoded(&delivery.request).is_some_and(is_in_bytes)
}

/// The body, if it is stored in base64 because the hook could not read it.
fn undecoded(request: &str) -> Option<String> {
    let request = decode::<Json>(request).ok()?.tree();
    let text = request
        .at("/body/undecoded/base64")
        .and_then(Tree::scalar)?;
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
