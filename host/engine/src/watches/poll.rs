//! Finds the changes that this host's commits do not tell its watches of. While anyone waits, it
//! runs two statements a period, however many they are. It keeps no session, so it works through a
//! transaction pooler.

use std::{sync::Arc, time::Duration};

use stateward_base::Result;
use stateward_store::JournalEnd;

use super::registry::{Key, Watches, key};

const PERIOD: Duration = Duration::from_millis(100);
const STAMPS_AT_ONCE: usize = 256;

/// Runs until it is cancelled. The next period makes up for a failure.
pub async fn poll(watches: Arc<Watches>) {
    let mut journal_end = None;
    let mut last_compared = Key::default();
    loop {
        tokio::time::sleep(PERIOD).await;
        if watches.is_empty() {
            journal_end = None;
            watches.added().await;
            continue;
        }
        if watches.services.store.is_shared() {
            follow_journal(&watches, &mut journal_end).await.ok();
        }
        compare_stamps(&watches, &mut last_compared).await.ok();
    }
}

/// Finds other hosts' steps, endings and tasks, for all watches at once.
async fn follow_journal(watches: &Watches, end: &mut Option<JournalEnd>) -> Result<()> {
    let store = &watches.services.store;
    let (new_end, grown) = store.journal_growth(end.as_ref()).await?;
    *end = Some(new_end);
    for grown in grown {
        if let Some(watch) = watches.get(&(grown.instance, grown.tenant.into())) {
            watch.wake_unless_past(grown.number);
        }
    }
    Ok(())
}

/// Finds all else, such as an erasure or a revoked token, for the next few watches.
async fn compare_stamps(watches: &Watches, last: &mut Key) -> Result<()> {
    let next = watches.following(last, STAMPS_AT_ONCE);
    let addresses = Vec::from_iter(next.iter().map(|watch| watch.address()));
    let Some(new_last) = addresses.last() else {
        return Ok(());
    };
    let stamps = watches.services.store.stamps(&addresses).await?;
    *last = key(new_last);
    for (watch, stamps) in next.iter().zip(stamps) {
        watch.wake_unless_at(stamps);
    }
    Ok(())
}
