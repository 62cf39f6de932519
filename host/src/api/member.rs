//! Listing a group's members, with how each has ended.

use stateward_rules::{Status, name};
use stateward_store::MemberFilter;

use super::{effect, filter_word};
use crate::{EffectView, Error, Instance, Page, PageRequest, Result};

/// Which of a group's members are wanted. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MemberQuery {
    /// Only those with this status, such as `failed`.
    pub status: Option<String>,
}

impl Instance {
    /// The members of the latest group of this name, oldest first. For a name that the instance no
    /// longer shows, they are all the effects that were in a group of that name.
    pub async fn members(
        &self,
        group: &str,
        query: &MemberQuery,
        page: &PageRequest,
    ) -> Result<Page<EffectView>> {
        let wanted = query.status.as_deref();
        let wanted = wanted
            .map(|wanted| filter_word("status", wanted, Status::ALL))
            .transpose()?;
        let is_wanted = |status: Status| wanted.is_none_or(|wanted| wanted == status);
        let cursor = page.numeric_cursor()?;
        let limit = page.to_fetch()?;
        let snapshot = self.snapshot().await?;
        let not_found = || Error::not_found("group", group);
        name::check("group", group).map_err(|_| not_found())?;

        let mut groups = snapshot.instance.groups.iter();
        let known = groups.rfind(|known| known.name == group);
        let open = snapshot.effects.values().filter(|effect| {
            effect.options.group.as_deref() == Some(group) && is_wanted(effect.status())
        });
        let endings = Status::ALL.iter().filter(|status| !status.is_open());
        let endings = Vec::from_iter(endings.copied());
        let all = MemberFilter {
            group,
            first_effect: known.map_or(0, |known| known.first_effect),
            open: &Vec::from_iter(open.map(|effect| effect.number)),
            endings: &endings,
        };
        let store = self.tenant.engine.store();
        if known.is_none() {
            let start = PageRequest::default().numeric_cursor()?;
            let first = store.members(&self.address, all, start, 1).await?;
            first.items.first().ok_or_else(not_found)?;
        }
        let filter = MemberFilter {
            endings: &Vec::from_iter(endings.iter().copied().filter(|it| is_wanted(*it))),
            ..all
        };
        let members = store.members(&self.address, filter, cursor, limit).await?;
        let mut members = page.by_number(members, |member| member.number);
        // One may have moved on between the two reads.
        members.items.retain(|member| is_wanted(member.status()));
        let mut members = members.map(|member| effect::view(member, None));
        self.explain_children(&mut members.items).await?;
        Ok(members)
    }
}
