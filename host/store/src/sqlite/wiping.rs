//! Zeroes the unused middle of each page that is written to a database's file.
//!
//! `secure_delete` overwrites a row where it is deleted. But when SQLite moves rows between pages it
//! leaves their old bytes in the gap between a page's cell pointers and its cells, and a later
//! deletion does not reach that copy. See "B-tree Pages" in SQLite's file format.

#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::Path,
};

use rusqlite::ffi::{SQLITE_IOERR, SQLITE_OK, sqlite3_file, sqlite3_io_methods};

const FILE_HEADER_BYTES: usize = 100;
/// The `user_version` in the file's header is zero until all of the file has been wiped.
pub const MARK_AS_WIPED: &str = "PRAGMA user_version = 1";

/// The gap of `page`, if it is a b-tree page and the gap holds anything.
fn stale_gap(page: &[u8]) -> Option<Range<usize>> {
    let number = |at: usize| Some(u16::from_be_bytes(*page.get(at..)?.first_chunk()?) as usize);
    let header = match page.first()? {
        2 | 5 => 12,
        10 | 13 => 8,
        _ => return None,
    };
    let gap = header + 2 * number(3)?..number(5)?;
    let is_stale = page.get(gap.clone())?.iter().any(|byte| *byte != 0);
    let cells = gap.end..page.len();
    let is_cell = |at| number(at).is_some_and(|start| cells.contains(&start));
    let mut pointers = (header..gap.start).step_by(2);
    let is_sound = cells.is_empty() || (pointers.len() > 0 && pointers.all(is_cell));
    (is_stale && is_sound).then_some(gap)
}

/// An overflow or freelist page begins with another page's number, whose first byte can look like a
/// b-tree page's type only in a file of 64 GiB. The factor leaves room for the pages in the WAL.
fn may_be_a_link(page: &[u8], file_bytes: u64) -> bool {
    let first = page.first_chunk().copied().map_or(0, u32::from_be_bytes);
    u64::from(first) <= 2 * file_bytes / page.len() as u64
}

/// Wipes every page of a file that was written without this, unless it is marked. Returns whether it
/// must be marked now. No connection may be open: closing the file would drop its locks.
pub fn wipe_unless_marked(path: &Path) -> io::Result<bool> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let file_bytes = file.metadata()?.len();
    let mut header = [0; FILE_HEADER_BYTES];
    if file_bytes < FILE_HEADER_BYTES as u64 {
        return Ok(true);
    }
    file.read_exact(&mut header)?;
    let page_bytes = u64::from(u16::from_be_bytes([header[16], header[17]]));
    let is_database = header.starts_with(b"SQLite format 3\0") && page_bytes >= 512;
    if !is_database || header[60..64] != [0; 4] {
        return Ok(false);
    }
    let mut page = vec![0; page_bytes as usize];
    for start in (1..file_bytes / page_bytes).map(|number| number * page_bytes) {
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut page)?;
        if let Some(gap) = stale_gap(&page).filter(|_| !may_be_a_link(&page, file_bytes)) {
            file.seek(SeekFrom::Start(start + gap.start as u64))?;
            file.write_all(&vec![0; gap.len()])?;
        }
    }
    file.sync_all().map(|()| true)
}

/// An open database's methods. SQLite's pointer to the first field leads to the rest.
#[repr(C)]
struct Methods {
    ours: sqlite3_io_methods,
    below: sqlite3_io_methods,
}

/// Has each page wiped on its way to `file`.
///
/// # Safety
///
/// `file` is a database's main file, which the VFS below has just opened.
pub unsafe fn wipe_writes(file: *mut sqlite3_file) {
    unsafe {
        let below = *(*file).pMethods;
        let ours = sqlite3_io_methods {
            xWrite: Some(write),
            xClose: Some(close),
            ..below
        };
        (*file).pMethods = Box::into_raw(Box::new(Methods { ours, below })).cast();
    }
}

// SAFETY, for both: SQLite calls them with valid arguments, one at a time, and only on a file that
// `wipe_writes` gave them to. It writes a database's main file a whole page at a time.

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    unsafe {
        let below = &(*(*file).pMethods.cast::<Methods>()).below;
        let Some((write, size)) = below.xWrite.zip(below.xFileSize) else {
            return SQLITE_IOERR;
        };
        let page = std::slice::from_raw_parts(bytes.cast::<u8>(), length as usize);
        let is_no_link = |_: &Range<usize>| {
            let mut file_bytes = 0;
            size(file, &raw mut file_bytes) == SQLITE_OK && !may_be_a_link(page, file_bytes as u64)
        };
        let Some(gap) = stale_gap(page).filter(is_no_link) else {
            return write(file, bytes, length, offset);
        };
        let mut wiped = page.to_vec();
        wiped[gap].fill(0);
        write(file, wiped.as_ptr().cast(), length, offset)
    }
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    unsafe {
        let methods = Box::from_raw((*file).pMethods.cast_mut().cast::<Methods>());
        (*file).pMethods = &raw const methods.below;
        let closed = methods.below.xClose.map(|close| close(file));
        (*file).pMethods = std::ptr::null();
        closed.unwrap_or(SQLITE_IOERR)
    }
}
