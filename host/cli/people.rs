//! `stateward people`.

use crate::{client::Client, failure::Result, output::Report};

#[derive(clap::Args)]
pub struct People {}

impl People {
    pub async fn run(self, _: &Client) -> Result<Report> {
        todo!()
    }
}
