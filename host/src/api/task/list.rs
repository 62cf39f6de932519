//! Listing and searching tasks.

use stateward_base::Address;
use stateward_engine::{catalog::Config, operations::tasks};
use stateward_rules::{Task, TaskStatus, TaskType, Time};
use stateward_store::{Fetched, PageCursor, TaskFilter};

use super::view::{TaskView, view};
use crate::{
    Page, PageRequest, Result, Tenant,
    api::{filter_word, searchable},
};

/// How many tasks one request reads for `text` and `waits_for`, and how many at a time.
const MOST_SEARCHED: u64 = 20_000;
const SEARCHED_AT_ONCE: u64 = 500;

/// Which tasks to list. The default is all that are unfinished.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TaskQuery {
    /// Only those with this status, or `all` to include the finished ones.
    pub status: Option<String>,
    /// Only `approval`, `handoff` or `exception`.
    pub task_type: Option<String>,
    /// Only those that are overdue, or only those that are not.
    pub overdue: Option<bool>,
    /// Only those assigned to this subject.
    pub owner: Option<String>,
    /// Only those of this workflow.
    pub workflow: Option<String>,
    /// Only those of instances with this key.
    pub key: Option<String>,
    /// Only those that have each word of this in their key, question, workflow, owner or id, in
    /// any case.
    pub text: Option<String>,
    /// Only those that this subject could approve or is to do, and those that name nobody.
    pub waits_for: Option<String>,
}

impl TaskQuery {
    fn filter(&self, now: Time) -> Result<TaskFilter<'_>> {
        let statuses: Vec<_> = TaskStatus::ALL
            .iter()
            .map(|status| status.as_str())
            .chain(["all"])
            .collect();
        let wanted = self
            .status
            .as_deref()
            .map(|word| filter_word("status", word, &statuses))
            .transpose()?;
        let status = TaskStatus::ALL
            .iter()
            .copied()
            .find(|status| wanted == Some(status.as_str()));
        let task_type = self
            .task_type
            .as_deref()
            .map(|word| filter_word("type", word, TaskType::ALL))
            .transpose()?;
        Ok(TaskFilter {
            unfinished: self.status.is_none() || status.is_some_and(|status| !status.is_finished()),
            status: status.map(TaskStatus::as_str),
            task_type: task_type.map(TaskType::as_str),
            owner: searchable("owner", &self.owner)?,
            workflow: searchable("workflow", &self.workflow)?,
            key: searchable("key", &self.key)?,
            overdue: self.overdue.map(|overdue| (overdue, now)),
        })
    }
}

impl Tenant {
    /// Tasks, oldest first. With `text` or `waits_for`, a page may be short and still have a `next`.
    pub async fn tasks(&self, query: &TaskQuery, page: &PageRequest) -> Result<Page<TaskView>> {
        let config = self.config().await?;
        let now = self.engine.clock().now();
        let filter = query.filter(now)?;
        let text = query.text.as_deref().unwrap_or_default().to_lowercase();
        searchable("text", &Some(text.clone()).filter(|it| !it.is_empty()))?;
        let search = Search {
            config: &config,
            now,
            words: text.split_whitespace().collect(),
            waits_for: searchable("subject", &query.waits_for)?,
        };
        let wanted = page.to_fetch()?;
        let is_searching = !search.words.is_empty() || search.waits_for.is_some();
        let batch = if is_searching {
            SEARCHED_AT_ONCE
        } else {
            wanted
        };
        let mut last = page.after()?;
        let mut found = Vec::new();
        let mut has_more = true;
        for _ in 0..if is_searching {
            MOST_SEARCHED / batch
        } else {
            1
        } {
            let cursor = cursor(page.newest_first, last.clone());
            let read = self
                .engine
                .store()
                .tasks(&self.name, filter, cursor, batch)
                .await?;
            has_more = read.is_cut || read.items.len() as u64 == batch;
            let was_cut = read.is_cut;
            for (address, task) in read.items {
                last.clone_from(&task.id.0);
                found.extend(search.view(self, &address, task).await?);
            }
            if !has_more || was_cut || found.len() as u64 >= wanted {
                break;
            }
        }
        let mut page = page.by_name(Fetched::from(found), |task| &task.id);
        page.next = page.next.or_else(|| has_more.then(|| hex::encode(last)));
        Ok(page)
    }
}

fn cursor(newest_first: bool, last: String) -> PageCursor<String> {
    match newest_first {
        false => PageCursor::After(last),
        // Every id sorts before a tilde.
        true if last.is_empty() => PageCursor::Before("~".into()),
        true => PageCursor::Before(last),
    }
}

/// The conditions that the store cannot check.
struct Search<'a> {
    config: &'a Config,
    now: Time,
    words: Vec<&'a str>,
    waits_for: Option<&'a str>,
}

impl Search<'_> {
    /// `None` unless the task meets them.
    async fn view(
        &self,
        tenant: &Tenant,
        address: &Address,
        task: Task,
    ) -> Result<Option<TaskView>> {
        let owner = task.owner.as_deref().unwrap_or_default();
        let texts = [&*address.key, &task.question, &address.workflow, owner];
        let text = texts.join("\n").to_lowercase();
        // An id is so long that a short number is in nearly every one.
        let is_in_id = |word: &str| word.len() >= 8 && task.id.0.contains(word);
        if !self
            .words
            .iter()
            .all(|word| text.contains(word) || is_in_id(word))
        {
            return Ok(None);
        }
        let task = tasks::current(&tenant.engine, self.config, task).await?;
        let directory = &self.config.directory;
        let is_wanted = self
            .waits_for
            .is_none_or(|it| task.is_for(it, directory, self.now));
        Ok(is_wanted.then(|| view(address, task, directory, self.now)))
    }
}
