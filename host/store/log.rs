//! Append-only logs of text records.

use rusqlite::{Connection, params};

use super::Store;
use super::database::{QueryError, checksum};
use crate::common::Result;

fn checksum_at(log: &str, position: u64, record: &[u8]) -> i64 {
    checksum(&[log.as_bytes(), &position.to_le_bytes(), record])
}

fn length_of(connection: &Connection, log: &str) -> rusqlite::Result<u64> {
    let query = "SELECT coalesce(max(position), 0) FROM records WHERE log = (SELECT number FROM logs WHERE name = ?)";
    connection.prepare_cached(query)?.query_row([log], |row| row.get::<_, i64>(0)).map(|length| length as u64)
}

fn insert_record(connection: &Connection, log: &str, position: u64, record: &str) -> rusqlite::Result<()> {
    let mut insert =
        connection.prepare_cached("INSERT INTO records SELECT number, ?, ?, ? FROM logs WHERE name = ?")?;
    insert.execute(params![position as i64, checksum_at(log, position, record.as_bytes()), record, log]).map(drop)
}

/// Whether the table has a record of this log soon after `row`. The query avoids the index, which may have lost its
/// last entries.
fn has_record_after(connection: &Connection, log: &str, row: i64) -> rusqlite::Result<bool> {
    // The bound keeps reading an old log quick, in a store with many newer ones.
    let query = "SELECT EXISTS (SELECT 1 FROM records NOT INDEXED WHERE rowid BETWEEN ?1 + 1 AND ?1 + 256
                 AND log = (SELECT number FROM logs WHERE name = ?2))";
    connection.prepare_cached(query)?.query_row(params![row, log], |row| row.get(0))
}

/// Whether a read of a log that ended at `position` missed records, as a damaged index can make it do.
///
/// `length` is the log's length before the read, and `last_row` is the row of the last record that was read.
fn has_missed_records(
    connection: &Connection,
    log: &str,
    position: u64,
    length: u64,
    last_row: Option<i64>,
) -> rusqlite::Result<bool> {
    // Asking for the length again rules out a log that was removed during the read.
    let has_ended_early = position < length && position < length_of(connection, log)?;
    // A record that was appended during the read is in the index too, so it would raise the length.
    let has_lost_its_end = match last_row {
        Some(row) => has_record_after(connection, log, row)? && position == length_of(connection, log)?,
        None => false,
    };
    Ok(has_ended_early || has_lost_its_end)
}

impl Store {
    /// Appends a record, in the same transaction as the objects that it refers to. The first record creates the log.
    pub(crate) fn append(&self, log: &str, record: &str) -> Result<()> {
        self.commit(|transaction, _| {
            let position = length_of(transaction, log)?.saturating_add(1);
            transaction.prepare_cached("INSERT OR IGNORE INTO logs (name) VALUES (?)")?.execute([log])?;
            insert_record(transaction, log, position, record)
        })
    }

    /// Copies logs from another store in one transaction. Each pair is a log's name in `source` and its new name here.
    pub(crate) fn copy_logs_from(&self, source: &Store, names: impl Iterator<Item = (String, String)>) -> Result<()> {
        source.0.database.try_read(|connection| -> Result<(), QueryError> {
            let mut query = connection
                .prepare("SELECT body FROM records JOIN logs ON log = number WHERE name = ? ORDER BY position")?;
            self.commit(|transaction, _| {
                for (old_name, new_name) in names {
                    let records = query.query_map([old_name], |row| row.get::<_, String>(0))?;
                    for (position, record) in (1..).zip(records) {
                        if position == 1 {
                            transaction.execute("INSERT INTO logs (name) VALUES (?)", [&new_name])?;
                        }
                        insert_record(transaction, &new_name, position, &record?)?;
                    }
                }
                Ok(())
            })?;
            Ok(())
        })
    }

    /// Passes each record after the first `skipped` to `visit`, oldest first, without holding them all in memory.
    pub(crate) fn read_log(&self, log: &str, skipped: u64, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        self.0.database.try_read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT checksum, body, records.rowid FROM records JOIN logs ON log = number
                 WHERE name = ? AND position > ? ORDER BY position",
            )?;
            let length = length_of(connection, log)?;
            let mut rows = query.query(params![log, skipped as i64])?;
            let mut position = skipped;
            let mut last_row = None;
            while let Some(row) = rows.next()? {
                position += 1;
                last_row = Some(row.get(2)?);
                let body = row.get_ref(1)?.as_bytes().unwrap_or_default();
                let is_intact = row.get(0) == Ok(checksum_at(log, position, body));
                match str::from_utf8(body) {
                    Ok(record) if is_intact => visit(record)?,
                    _ => return Err(self.damaged_row(&format!("record {position} of the log {log}")).into()),
                }
            }
            if has_missed_records(connection, log, position, length, last_row)? {
                return Err(self.damaged_row(&format!("record {} of the log {log}", position + 1)).into());
            }
            Ok(())
        })
    }

    pub(crate) fn log_length(&self, log: &str) -> Result<u64> {
        self.0.database.read(|connection| length_of(connection, log))
    }

    pub(crate) fn last_record(&self, log: &str) -> Result<Option<String>> {
        let mut last = None;
        self.read_log(log, self.log_length(log)?.saturating_sub(1), |record| {
            last = Some(record.to_owned());
            Ok(())
        })?;
        Ok(last)
    }

    /// The names of all logs, oldest first.
    pub(crate) fn log_names(&self) -> Result<Vec<String>> {
        self.0.database.read(|connection| {
            connection.prepare("SELECT name FROM logs ORDER BY number")?.query_map([], |row| row.get(0))?.collect()
        })
    }

    pub(crate) fn remove_logs(&self, logs: &[String]) -> Result<()> {
        self.commit(|transaction, _| {
            for log in logs {
                transaction
                    .execute("DELETE FROM records WHERE log = (SELECT number FROM logs WHERE name = ?)", [log])?;
                transaction.execute("DELETE FROM logs WHERE name = ?", [log])?;
            }
            Ok(())
        })
    }
}
