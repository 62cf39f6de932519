//! `stateward sso`.

use crate::{client::Client, failure::Result, output::Report};

#[derive(clap::Args)]
pub struct Sso {}

impl Sso {
    pub async fn run(self, _: &Client) -> Result<Report> {
        todo!()
    }
}
