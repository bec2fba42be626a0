/* The small tables: counters, the outbox, owed removals, receipts, peaks and forecasts. */
#include "store/writer.h"

enum { RECEIPTS_KEPT = 4096, PEAKS_KEPT = 200000, FORECASTS_KEPT = 50000 };

int64_t store_get_counter(Store *store, const char *name)
{
    return db_number(&store->db, "SELECT value FROM counters WHERE name = ?",
                     ARGS(TEXT(str_from(name))));
}

void store_put_counter(Store *store, const char *name, int64_t value)
{
    store_change(store, "REPLACE INTO counters VALUES(?, ?)",
                 ARGS(TEXT(str_from(name)), INT(value)));
}

void store_put_outbox(Store *store, const OutboxRow *row)
{
    store_change(store, "INSERT INTO outbox(path, size, events) VALUES(?, ?, ?)",
                 ARGS(TEXT(row->path), INT(row->log_bytes), BLOB(row->events)));
}

bool store_next_outbox(Store *store, int64_t after, Arena *arena, OutboxRow *row)
{
    ROWS rows = db_query(
        &store->db,
        "SELECT number, path, size, events FROM outbox WHERE number > ? ORDER BY number LIMIT 1",
        ARGS(INT(after)));
    if (!db_next(&rows))
        return false;
    *row = (OutboxRow){.number = db_int(&rows, 0),
                       .path = arena_str(arena, db_bytes(&rows, 1)),
                       .log_bytes = db_int(&rows, 2),
                       .events = arena_str(arena, db_bytes(&rows, 3))};
    return true;
}

void store_drop_outbox(Store *store, int64_t number)
{
    store_change(store, "DELETE FROM outbox WHERE number = ?", ARGS(INT(number)));
}

int64_t store_put_owed_removal(Store *store, const OwedRemoval *removal)
{
    store_change(store, "INSERT INTO owed_removals(job, requirements) VALUES(?, ?)",
                 ARGS(INT(job_key(removal->cause)), TEXT(removal->requirements)));
    return sqlite3_last_insert_rowid(store->db.sqlite);
}

bool store_next_owed_removal(Store *store, int64_t after, Arena *arena, OwedRemoval *removal)
{
    ROWS rows = db_query(&store->db,
                         "SELECT number, job, requirements FROM owed_removals WHERE number > ?"
                         " ORDER BY number LIMIT 1",
                         ARGS(INT(after)));
    if (!db_next(&rows))
        return false;
    *removal = (OwedRemoval){.number = db_int(&rows, 0),
                             .cause = job_of_key(db_int(&rows, 1)),
                             .requirements = arena_str(arena, db_bytes(&rows, 2))};
    return true;
}

void store_drop_owed_removal(Store *store, int64_t number)
{
    store_change(store, "DELETE FROM owed_removals WHERE number = ?", ARGS(INT(number)));
}

void store_put_receipt(Store *store, int64_t token, Str reply)
{
    store_change(store, "REPLACE INTO receipts(token, reply) VALUES(?, ?)",
                 ARGS(INT(token), BLOB(reply)));
    store_change(store, "DELETE FROM receipts WHERE number <= last_insert_rowid() - ?",
                 ARGS(INT(RECEIPTS_KEPT)));
}

bool store_get_receipt(Store *store, int64_t token, Arena *arena, Str *reply)
{
    ROWS rows =
        db_query(&store->db, "SELECT reply FROM receipts WHERE token = ?", ARGS(INT(token)));
    if (!db_next(&rows))
        return false;
    *reply = arena_str(arena, db_bytes(&rows, 0));
    return true;
}

void store_put_peak(Store *store, int64_t program, Observation peak)
{
    store_change(store,
                 "INSERT INTO peaks(program, job, peak_mib, run_ms, input_bytes, stopped)"
                 " VALUES(?, ?, ?, ?, ?, ?)",
                 ARGS(INT(program), INT(peak.job), INT(peak.peak_mib),
                      INT((int64_t)(peak.run_s * 1000)), INT(peak.input_bytes), INT(peak.stopped)));
    store_change(store, "DELETE FROM peaks WHERE number <= last_insert_rowid() - ?",
                 ARGS(INT(PEAKS_KEPT)));
}

void store_replay_peaks(Store *store, int64_t program, SizingModel *model)
{
    ROWS rows = db_query(&store->db,
                         "SELECT job, peak_mib, run_ms, input_bytes, stopped FROM (SELECT * FROM"
                         " peaks WHERE program = ? ORDER BY number DESC LIMIT ?) ORDER BY number",
                         ARGS(INT(program), INT(SIZING_HISTORY)));
    while (db_next(&rows)) {
        sizing_observe(model, (Observation){.job = db_int(&rows, 0),
                                            .peak_mib = db_int(&rows, 1),
                                            .run_s = (double)db_int(&rows, 2) / 1000,
                                            .input_bytes = db_int(&rows, 3),
                                            .stopped = db_int(&rows, 4)});
    }
}

void store_put_forecast(Store *store, int64_t program, const Forecast *forecast)
{
    AUTO_BUF Buf text = {0};
    forecast_format(&text, forecast);
    int64_t newest = db_number(&store->db, "SELECT max(number) FROM forecasts", NULL);
    int64_t own =
        db_number(&store->db, "SELECT number FROM forecasts WHERE program = ?", ARGS(INT(program)));

    /* A program moves to the end only when it nears the front, so that a busy one ages no other. */
    if (own && own > newest - FORECASTS_KEPT / 2) {
        store_change(store, "UPDATE forecasts SET forecast = ? WHERE number = ?",
                     ARGS(TEXT(buf_str(&text)), INT(own)));
        return;
    }
    store_change(store, "REPLACE INTO forecasts VALUES(?, ?, ?)",
                 ARGS(INT(newest + 1), INT(program), TEXT(buf_str(&text))));
    store_change(store, "DELETE FROM forecasts WHERE number <= ?",
                 ARGS(INT(newest + 1 - FORECASTS_KEPT)));
}

void store_get_forecast(Store *store, int64_t program, Forecast *forecast)
{
    ROWS rows = db_query(&store->db, "SELECT forecast FROM forecasts WHERE program = ?",
                         ARGS(INT(program)));
    if (db_next(&rows))
        forecast_parse(db_bytes(&rows, 0), forecast);
}
