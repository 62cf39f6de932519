//! The part of a server's connections that waits and streams may hold. They never give way to a new
//! connection, so they must leave room for other requests and for each other's tenants.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

use crate::{Error, Result};

pub struct WaitingRoom(Mutex<Seats>);

struct Seats {
    free: usize,
    by_tenant: BTreeMap<String, usize>,
}

/// One connection's place in the room, which is free again on drop.
pub struct Seat {
    room: Arc<WaitingRoom>,
    tenant: String,
}

impl WaitingRoom {
    /// Nine tenths of so many connections.
    pub fn among(connections: usize) -> Self {
        Self(Mutex::new(Seats {
            free: connections * 9 / 10,
            by_tenant: BTreeMap::new(),
        }))
    }

    /// A tenant takes up to three quarters of what the others leave.
    pub fn seat(self: &Arc<Self>, tenant: &str) -> Result<Seat> {
        let seats = &mut *self.0.lock();
        let held = seats.by_tenant.get(tenant).copied().unwrap_or(0);
        if held >= 3 * seats.free {
            return Err(Error::overloaded(
                "the tenant's waits and streams fill its share of the host's connections; nothing \
                 was stored, so send it again shortly",
            ));
        }
        seats.free -= 1;
        seats.by_tenant.insert(tenant.to_owned(), held + 1);
        Ok(Seat {
            room: self.clone(),
            tenant: tenant.to_owned(),
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let seats = &mut *self.room.0.lock();
        seats.free += 1;
        if let Some((tenant, held @ 2..)) = seats.by_tenant.remove_entry(&self.tenant) {
            seats.by_tenant.insert(tenant, held - 1);
        }
    }
}
