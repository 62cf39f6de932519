//! A running erasure as its job stores it between batches, with the value sealed.

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use stateward_base::{Error, Result};
use stateward_store::{decode, encode};

use super::{
    inventory::person,
    report::Report,
    stages::{Batch, Progress, State},
};
use crate::{access::Caller, catalog::Config, engine::Engine};

/// No secret can have this name.
const SEALED_AS: &str = "job:erasure";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Erasure {
    /// A [`State`]. Its cursors could give the person away too.
    sealed: String,
    report: Report,
}

impl Erasure {
    /// With `force`, an effect in doubt holds nothing back.
    pub fn new(engine: &Engine, tenant: &str, value: &str, force: bool) -> Result<Self> {
        person(value)?;
        let series = engine.services.system.random_u128().to_be_bytes();
        Ok(Self {
            sealed: seal(engine, tenant, &State::new(value, force, series)),
            report: Report::default(),
        })
    }

    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// Does a bounded part of the work. After an error or a crash it is repeated from the same
/// `erasure`, on any host.
pub async fn erase_batch(
    engine: &Engine,
    config: &Config,
    caller: &Caller,
    erasure: &mut Erasure,
) -> Result<Progress> {
    let tenant = &config.tenant;
    let opened = engine
        .vault()
        .lasting()
        .open(tenant, SEALED_AS, &erasure.sealed);
    let opened = opened.ok_or_else(|| Error::internal("an erasure's record cannot be opened"))?;
    let state: State = decode(opened.expose_secret())?;
    let mut batch = Batch {
        engine,
        config,
        caller,
        person: person(&state.value)?,
        state,
        report: erasure.report.clone(),
    };
    let progress = batch.run().await?;
    *erasure = Erasure {
        sealed: seal(engine, tenant, &batch.state),
        report: batch.report,
    };
    Ok(progress)
}

fn seal(engine: &Engine, tenant: &str, state: &State) -> String {
    let key = engine.vault().lasting();
    key.seal(tenant, SEALED_AS, &encode(state))
}
