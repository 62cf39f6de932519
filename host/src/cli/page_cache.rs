//! Spares SQLite a walk over its whole page cache at the end of most commits.
//!
//! To swap two pages, SQLite parks one under the number of the lock-byte page, a gibibyte into the file. The cache
//! then takes it that it may hold pages past the file's end, and looks at every one. Here it is parked under 0, which
//! no page has either. The setting is for the whole process, so the library leaves it alone.

use std::{
    collections::BTreeMap,
    ffi::{c_int, c_uint},
    ptr,
    sync::OnceLock,
};

use parking_lot::Mutex;
use rusqlite::ffi::{
    SQLITE_CONFIG_GETPCACHE2, SQLITE_CONFIG_PCACHE2, SQLITE_OK, sqlite3_config, sqlite3_pcache,
    sqlite3_pcache_methods2, sqlite3_pcache_page,
};

/// Fixed by the file format.
const LOCK_BYTE: c_uint = 1 << 30;

struct Below {
    create: unsafe extern "C" fn(c_int, c_int, c_int) -> *mut sqlite3_pcache,
    rekey: unsafe extern "C" fn(*mut sqlite3_pcache, *mut sqlite3_pcache_page, c_uint, c_uint),
    destroy: unsafe extern "C" fn(*mut sqlite3_pcache),
}

static BELOW: OnceLock<Below> = OnceLock::new();
/// By the cache's address. With another size of page, the same number is a real page's.
static LOCK_PAGES: Mutex<BTreeMap<usize, c_uint>> = Mutex::new(BTreeMap::new());

/// # Safety
///
/// No other thread may be using SQLite.
pub unsafe fn install() {
    // SAFETY: all zeros are a table with no methods, and SQLite copies the table in both directions.
    unsafe {
        let mut methods: sqlite3_pcache_methods2 = std::mem::zeroed();
        if sqlite3_config(SQLITE_CONFIG_GETPCACHE2, &raw mut methods) == SQLITE_OK
            && let Some(ours) = wrap(methods)
        {
            sqlite3_config(SQLITE_CONFIG_PCACHE2, &raw const ours);
        }
    }
}

fn wrap(methods: sqlite3_pcache_methods2) -> Option<sqlite3_pcache_methods2> {
    BELOW.set(Below { create: methods.xCreate?, rekey: methods.xRekey?, destroy: methods.xDestroy? }).ok()?;
    Some(sqlite3_pcache_methods2 { xCreate: Some(create), xRekey: Some(rekey), xDestroy: Some(destroy), ..methods })
}

// SAFETY, for all that follow: they pass on SQLite's own arguments. It keeps nothing in the lock-byte page, and
// moves a parked page on within the same swap.

unsafe extern "C" fn create(page_bytes: c_int, extra_bytes: c_int, is_purgeable: c_int) -> *mut sqlite3_pcache {
    let cache =
        BELOW.get().map_or(ptr::null_mut(), |below| unsafe { (below.create)(page_bytes, extra_bytes, is_purgeable) });
    LOCK_PAGES.lock().insert(cache.addr(), LOCK_BYTE / page_bytes as c_uint + 1);
    cache
}

unsafe extern "C" fn rekey(cache: *mut sqlite3_pcache, page: *mut sqlite3_pcache_page, from: c_uint, to: c_uint) {
    let lock_page = LOCK_PAGES.lock().get(&cache.addr()).copied();
    let [from, to] = [from, to].map(|number| if Some(number) == lock_page { 0 } else { number });
    BELOW.get().inspect(|below| unsafe { (below.rekey)(cache, page, from, to) });
}

unsafe extern "C" fn destroy(cache: *mut sqlite3_pcache) {
    LOCK_PAGES.lock().remove(&cache.addr());
    BELOW.get().inspect(|below| unsafe { (below.destroy)(cache) });
}

#[cfg(test)]
mod tests {
    use rusqlite::ffi::sqlite3_initialize;

    use super::*;

    #[test]
    fn only_the_lock_byte_page_is_kept_from_the_end_of_the_file() {
        const PARKED: c_uint = LOCK_BYTE / 2048 + 1;
        // SAFETY: no other test of the command line uses SQLite, and each page is pinned while it is moved.
        unsafe {
            install();
            let mut methods: sqlite3_pcache_methods2 = std::mem::zeroed();
            assert_eq!(sqlite3_config(SQLITE_CONFIG_GETPCACHE2, &raw mut methods), SQLITE_OK);
            assert_eq!(sqlite3_initialize(), SQLITE_OK);
            let (fetch, rekey) = (methods.xFetch.unwrap(), methods.xRekey.unwrap());
            for (page_bytes, is_real_page) in [(2048, false), (4096, true)] {
                let cache = methods.xCreate.unwrap()(page_bytes, 8, 1);
                let page = fetch(cache, 7, 2);
                rekey(cache, page, 7, PARKED);
                assert_eq!(fetch(cache, PARKED, 0) == page, is_real_page);
                rekey(cache, page, PARKED, 9);
                assert_eq!([7, 9, PARKED].map(|number| fetch(cache, number, 0) == page), [false, true, false]);
                methods.xDestroy.unwrap()(cache);
            }
        }
        assert!(LOCK_PAGES.lock().is_empty());
    }
}
