//! A VFS that buffers a commit's writes to the WAL, and hands them to the system at once.
//!
//! SQLite makes two system calls for each page, which is a third of the writer's work. Holding the
//! bytes back is safe with `synchronous = FULL`: SQLite syncs the WAL before it reports a commit or
//! shows it to another connection, and they are written before that sync and before any other use
//! of the file.

#![allow(unsafe_code)]

use std::{
    cell::Cell,
    ffi::{CStr, c_char, c_int, c_void},
    ptr,
    sync::LazyLock,
};

use rusqlite::{
    Connection,
    ffi::{
        self, SQLITE_IOCAP_POWERSAFE_OVERWRITE, SQLITE_IOERR, SQLITE_OK, SQLITE_OPEN_MAIN_DB,
        SQLITE_OPEN_WAL, sqlite3_file, sqlite3_io_methods, sqlite3_vfs, sqlite3_vfs_find,
        sqlite3_vfs_register,
    },
};

use super::wiping::wipe_writes;

const NAME: &CStr = c"stateward";
/// The VFS below takes less than 128 KiB at a time. SQLite itself writes at most a page, which is
/// 64 KiB or less.
const MOST_BYTES: usize = 120 << 10;

/// The VFS below, with our `xOpen`. SQLite's pointer to the first field leads to the rest.
#[repr(C)]
struct Vfs {
    ours: sqlite3_vfs,
    below: *mut sqlite3_vfs,
}

/// An open WAL's methods, likewise.
#[repr(C)]
struct WalFile {
    ours: sqlite3_io_methods,
    below: sqlite3_io_methods,
    offset: i64,
    buffer: Vec<u8>,
}

thread_local! {
    static IS_COMMITTING: Cell<bool> = const { Cell::new(false) };
    static HAS_BUFFERED: Cell<bool> = const { Cell::new(false) };
}

/// Only this buffers. Pages that a long transaction writes earlier may be rolled back, and no sync
/// would follow.
pub fn commit(writer: &Connection) -> rusqlite::Result<()> {
    let mut statement = writer.prepare_cached("COMMIT")?;
    IS_COMMITTING.set(true);
    let committed = statement.execute([]);
    IS_COMMITTING.set(false);
    // Only a commit that was not synced leaves any, so this ties the buffer to
    // `synchronous = FULL`.
    if HAS_BUFFERED.take() && committed.is_ok() {
        let why = "the commit was not synced; `synchronous` must be FULL".to_owned();
        return Err(rusqlite::Error::SqliteFailure(
            ffi::Error::new(SQLITE_IOERR),
            Some(why),
        ));
    }
    committed.map(drop)
}

/// The name to open a connection with.
pub fn name() -> &'static CStr {
    // SAFETY: SQLite never frees its default VFS, nor we ours. Without one, opening fails for
    // want of the name.
    static REGISTERED: LazyLock<()> = LazyLock::new(|| unsafe {
        let below = sqlite3_vfs_find(ptr::null());
        if !below.is_null() {
            let ours = sqlite3_vfs {
                zName: NAME.as_ptr(),
                pNext: ptr::null_mut(),
                xOpen: Some(open),
                ..*below
            };
            sqlite3_vfs_register(Box::into_raw(Box::new(Vfs { ours, below })).cast(), 0);
        }
    });
    LazyLock::force(&REGISTERED);
    NAME
}

// SAFETY, for all that follow: SQLite calls them with valid arguments, one at a time for each file,
// and a WAL's methods only on a file that `open` gave them to.

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    unsafe {
        let vfs = (*vfs.cast::<Vfs>()).below;
        let opened = (*vfs)
            .xOpen
            .map_or(SQLITE_IOERR, |open| open(vfs, name, file, flags, granted));
        if opened == SQLITE_OK && flags & SQLITE_OPEN_MAIN_DB != 0 {
            wipe_writes(file);
        }
        if opened != SQLITE_OK || flags & SQLITE_OPEN_WAL == 0 {
            return opened;
        }
        let below = *(*file).pMethods;
        // On any other device SQLite pads a commit after its sync.
        if below
            .xDeviceCharacteristics
            .is_some_and(|ask| ask(file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE != 0)
        {
            let ours = sqlite3_io_methods {
                xWrite: Some(write),
                xRead: Some(read),
                xSync: Some(sync),
                xTruncate: Some(truncate),
                xFileSize: Some(size),
                xClose: Some(close),
                ..below
            };
            (*file).pMethods = Box::into_raw(Box::new(WalFile {
                ours,
                below,
                offset: 0,
                buffer: Vec::new(),
            }))
            .cast();
        }
        SQLITE_OK
    }
}

unsafe fn wal_of(file: *mut sqlite3_file) -> *mut WalFile {
    unsafe { (*file).pMethods.cast_mut().cast() }
}

/// Writes what is buffered and, if that worked, goes on with `next`. A failure rolls the
/// transaction back.
unsafe fn flushed(
    file: *mut sqlite3_file,
    next: impl FnOnce(sqlite3_io_methods) -> Option<c_int>,
) -> c_int {
    unsafe {
        let WalFile {
            below,
            offset,
            ref mut buffer,
            ..
        } = *wal_of(file);
        let written = match buffer.len() as c_int {
            0 => SQLITE_OK,
            length => below.xWrite.map_or(SQLITE_IOERR, |write| {
                write(file, buffer.as_ptr().cast(), length, offset)
            }),
        };
        buffer.clear();
        HAS_BUFFERED.set(false);
        if written == SQLITE_OK {
            next(below).unwrap_or(SQLITE_IOERR)
        } else {
            written
        }
    }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    unsafe {
        if !IS_COMMITTING.get() {
            return flushed(file, |below| {
                Some(below.xWrite?(file, bytes, length, offset))
            });
        }
        let wal = wal_of(file);
        let bytes = std::slice::from_raw_parts(bytes.cast(), length as usize);
        let held = (*wal).buffer.len();
        let append = || {
            (*wal).buffer.extend_from_slice(bytes);
            HAS_BUFFERED.set(true);
            SQLITE_OK
        };
        if offset == (*wal).offset + held as i64 && held + bytes.len() <= MOST_BYTES {
            return append();
        }
        flushed(file, |_| {
            (*wal).offset = offset;
            Some(append())
        })
    }
}

unsafe extern "C" fn read(
    file: *mut sqlite3_file,
    into: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    unsafe { flushed(file, |below| Some(below.xRead?(file, into, length, offset))) }
}

unsafe extern "C" fn sync(file: *mut sqlite3_file, flags: c_int) -> c_int {
    unsafe { flushed(file, |below| Some(below.xSync?(file, flags))) }
}

unsafe extern "C" fn truncate(file: *mut sqlite3_file, length: i64) -> c_int {
    unsafe { flushed(file, |below| Some(below.xTruncate?(file, length))) }
}

unsafe extern "C" fn size(file: *mut sqlite3_file, length: *mut i64) -> c_int {
    unsafe { flushed(file, |below| Some(below.xFileSize?(file, length))) }
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    unsafe {
        let wal = Box::from_raw(wal_of(file));
        wal.below.xClose.map_or(SQLITE_IOERR, |close| close(file))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::sqlite::{
        connection::{read_only, read_write},
        wiping::wipe_unless_marked,
    };

    #[test]
    fn a_commit_that_is_not_synced_fails() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("live");
        std::fs::write(&path, "").unwrap();
        let writer = read_write(&path).unwrap();
        // After its first commit SQLite asks for the size of a new WAL, which empties the buffer.
        let script = "CREATE TABLE rows (value); PRAGMA synchronous = NORMAL;
            BEGIN; INSERT INTO rows VALUES (1)";
        writer.execute_batch(script).unwrap();
        assert!(
            commit(&writer)
                .unwrap_err()
                .to_string()
                .contains("must be FULL")
        );
    }

    /// A cache of a few pages makes SQLite write to the WAL in mid-transaction, read that back and
    /// overwrite it.
    #[test]
    fn every_commit_and_nothing_else_reaches_the_files() {
        let dir = tempfile::tempdir().unwrap();
        let [live, crashed] = ["live", "crashed"].map(|name| dir.path().join(name));
        std::fs::write(&live, "").unwrap();
        let writers = [(); 2].map(|()| read_write(&live).unwrap());
        let model = Connection::open_in_memory().unwrap();
        let reader = read_only(&live).unwrap();
        let mut random = StdRng::seed_from_u64(1);
        let all = |database: &Connection| -> Option<String> {
            database
                .query_row("SELECT group_concat(key || value) FROM rows", [], |row| {
                    row.get(0)
                })
                .unwrap()
        };
        for round in 0..60 {
            let writer = &writers[random.random_range(0..2)];
            let both =
                |sql: &str| [writer, &model].map(|database| database.execute_batch(sql).unwrap());
            both(&format!(
                "PRAGMA cache_size = {}",
                [5, 1000][random.random_range(0..2)]
            ));
            both("CREATE TABLE IF NOT EXISTS rows (key INTEGER PRIMARY KEY, value TEXT); BEGIN");
            for _ in 0..random.random_range(1..80) {
                let key = random.random_range(0..100);
                let value = round.to_string().repeat(random.random_range(1..4000));
                both(&format!("REPLACE INTO rows VALUES ({key}, '{value}')"));
            }
            if random.random_ratio(1, 4) {
                both("ROLLBACK; PRAGMA wal_checkpoint");
            } else {
                commit(writer).and_then(|()| commit(&model)).unwrap();
            }
            assert!(
                all(&reader) == all(&model),
                "a reader differs after round {round}"
            );
            for end in ["", "-wal"] {
                std::fs::copy(
                    format!("{}{end}", live.display()),
                    format!("{}{end}", crashed.display()),
                )
                .unwrap();
            }
            assert!(
                all(&Connection::open(&crashed).unwrap()) == all(&model),
                "a crash would differ after round {round}"
            );
        }
    }

    /// Moves rows about, deletes half of them, and returns the text of what is left.
    fn churn(database: &Connection) -> String {
        let schema = "PRAGMA page_size = 2048; PRAGMA secure_delete = ON; BEGIN;
            CREATE TABLE rows (id INTEGER PRIMARY KEY, name TEXT, filler TEXT);
            CREATE INDEX by_name ON rows (name)";
        database.execute_batch(schema).unwrap();
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..6000 {
            let id = random.random_range(0..3000_u32);
            let name = format!("{id}-{}", ["kept", "deleted"][id as usize % 2]);
            let filler = "x".repeat(random.random_range(0..[300, 300, 5000][id as usize % 3]));
            let replace = "REPLACE INTO rows VALUES (?, ?, ?)";
            database.execute(replace, (id, name, filler)).unwrap();
        }
        let end = "DELETE FROM rows WHERE id % 2; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)";
        database.execute_batch(end).unwrap();
        contents(database)
    }

    fn contents(database: &Connection) -> String {
        let select = "SELECT group_concat(name || filler)
            || (SELECT group_concat(integrity_check) FROM pragma_integrity_check) FROM rows";
        database.query_row(select, [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn no_copy_of_a_deleted_row_stays_in_a_page() {
        let dir = tempfile::tempdir().unwrap();
        let [ours, plain] = ["ours", "plain"].map(|name| dir.path().join(name));
        let has_deleted = |path| {
            let bytes = std::fs::read(path).unwrap();
            bytes.windows(8).any(|window| window == b"-deleted")
        };
        let expected = churn(&Connection::open(&plain).unwrap());
        assert!(expected.ends_with("ok"));
        assert!(has_deleted(&plain), "`secure_delete` alone is enough now");

        std::fs::write(&ours, "").unwrap();
        churn(&read_write(&ours).unwrap());
        assert!(wipe_unless_marked(&plain).unwrap());
        for path in [&ours, &plain] {
            assert!(!has_deleted(path));
            assert!(contents(&Connection::open(path).unwrap()) == expected);
        }
    }
}
