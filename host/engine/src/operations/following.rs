//! Following an instance's changes from any place in its journal. A follower reads the next page
//! only when it is asked, so a slow one holds no more than that page.

use std::{sync::Arc, time::Duration};

use stateward_base::{Address, Error, Result};
use stateward_rules::Entry;

pub use crate::watches::{Gap, StreamId};
use crate::{
    access::Caller,
    catalog::Config,
    engine::Engine,
    watches::{Page, Position, Subscription},
};

/// How often a follower of an idle instance looks whether its token has expired.
const CHECK_TOKEN: Duration = Duration::from_secs(15);

pub struct Follower {
    caller: Arc<Caller>,
    address: Address,
    subscription: Subscription,
    told: StreamId,
}

pub enum Update {
    Gap(Gap),
    Entry(StreamId, Box<Entry>),
    /// Where the instance stands after the entries so far.
    Position(StreamId, Arc<Position>),
}

impl Follower {
    /// Without `after`, it begins with where the instance stands now.
    pub async fn start(
        engine: &Engine,
        config: &Config,
        caller: &Arc<Caller>,
        address: &Address,
        after: Option<StreamId>,
    ) -> Result<Self> {
        let permit = engine.instances.environment.watches.admit(config)?;
        let subscription = permit.subscribe(address);
        let reading = subscription.fresh().await?;
        if reading.position.is_none() {
            return Err(Error::not_found("instance", &address.key));
        }
        Ok(Self {
            caller: caller.clone(),
            address: address.clone(),
            subscription,
            told: after.unwrap_or(StreamId {
                cursor: reading.end,
                position: None,
            }),
        })
    }

    /// Waits until there is something to tell. After an error, there is nothing more.
    pub async fn next(&mut self) -> Result<Vec<Update>> {
        loop {
            let reading = self.subscription.latest()?;
            reading.check_token(&self.caller)?;
            let Some(position) = &reading.position else {
                return Err(Error::not_found("instance", &self.address.key));
            };
            if self.told.cursor != reading.end {
                match reading.page_after(self.told.cursor).await? {
                    Some(page) => return Ok(self.tell(&page)),
                    None => drop(self.subscription.replace(&reading).await?),
                }
            } else if self.told.position != Some(position.digest) {
                self.told.position = Some(position.digest);
                return Ok(vec![Update::Position(self.told, position.clone())]);
            } else {
                let changed = self.subscription.changed(&reading);
                if tokio::time::timeout(CHECK_TOKEN, changed).await == Ok(false) {
                    return Err(Error::stopping());
                }
            }
        }
    }

    fn tell(&mut self, page: &Page) -> Vec<Update> {
        // An empty page has the follower start over.
        self.told = StreamId::default();
        let mut updates = Vec::from_iter(page.gap.map(Update::Gap));
        for (cursor, entry) in &page.entries {
            self.told.cursor = *cursor;
            updates.push(Update::Entry(self.told, entry.clone().into()));
        }
        updates
    }
}
