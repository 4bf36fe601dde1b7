//! What `syncunit_check` says of the capture.

use super::record;
use super::store::watches::Captured;
use super::watching::assess;
use crate::error::{Error, Result};
use crate::flow::check::problems::{Checker, Problems};
use crate::model::{Entity, TablePair};
use crate::source::Sources;
use crate::{catalog, session};

/// Checks each feed, and reports its problems under the first entity that reads it. A feed that no entity reads is a
/// problem too, since its log or slot grows without end.
fn check_feeds(captured: &Captured, names: &[String], problems: &mut Problems) -> Result<()> {
    let registered = catalog::load(session::current_role())?;
    for feed in &captured.feeds {
        let readers = || captured.watches.iter().filter(|watch| feed.has(watch)).map(|watch| &watch.entity);
        if readers().all(|entity| registered.entity(entity).is_none()) {
            let problem = Error::warning(format!(
                "source \"{}\" still captures for an entity that has gone",
                feed.source
            ));
            problems.add(
                &names[0],
                None,
                "warning",
                &problem.hint("Any set-up call ends that, such as syncunit_set_table(entity, table)."),
            );
        } else if let Some(entity) = readers().find(|entity| names.contains(entity)) {
            match session::subtransaction(|| {
                Sources::briefly(&feed.source, |source| record::lag(feed, source))
            })? {
                Ok(None) => {}
                Ok(Some((is_large, lag))) => {
                    problems.add(entity, None, if is_large { "warning" } else { "info" }, &lag)
                }
                Err(error) => problems.add(
                    entity,
                    None,
                    "warning",
                    &error.during("the capture cannot be read").or_hint("Call syncunit_capture again."),
                ),
            }
        }
    }
    Ok(())
}

impl Checker for Captured {
    fn of_pair(
        &self,
        sources: &Sources,
        entity: &Entity,
        pair: &TablePair,
        problems: &mut Problems,
    ) -> Result<()> {
        if entity.config.is_watched()
            && let Err(why) = sources.attempt(entity, || assess(self, sources, &entity.config, pair))??
        {
            let (severity, problem) = match why.is_notice() {
                true => (
                    "info",
                    why.during("it is always compared in full").hint("The capture serves the other tables."),
                ),
                false => ("warning", why),
            };
            problems.add(entity.name(), Some(pair.table().oid()), severity, &problem);
        }
        Ok(())
    }

    fn at_end(&self, entities: &[String], problems: &mut Problems) -> Result<()> {
        check_feeds(self, entities, problems)
    }
}
