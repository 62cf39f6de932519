//! `stateward notifications`.

use crate::{client::Client, failure::Result, output::Report};

#[derive(clap::Args)]
pub struct Notifications {}

impl Notifications {
    pub async fn run(self, _: &Client) -> Result<Report> {
        todo!()
    }
}
