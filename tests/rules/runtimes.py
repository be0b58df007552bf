"""Run an export where it is meant to run, on a CSV file as that place imports it. Each gives a frame of answers."""

import csv
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import onnxruntime
import pandas as pd
import psycopg

from texture_gafs.io import read_table

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


def _rows(path):
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def _frame(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])


def _text_columns(names):
    return ", ".join('"' + name.replace('"', '""') + '" TEXT' for name in names)


def in_sqlite(model, path):
    """As `.import` does, every column is text and an empty cell is an empty text."""
    names, *rows = _rows(path)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({_text_columns(names)})")
        database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(names))})", rows)
        return _frame(database.execute(model.export("sql", "main.data")))


def in_duckdb(model, path):
    with duckdb.connect() as database:
        database.execute("CREATE TABLE data AS SELECT * FROM read_csv(?)", [str(path)])
        return _frame(database.execute(model.export("sql")))


@contextmanager
def postgres_server():
    """A server of our own, on a socket in a private folder. It refuses to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run([POSTGRES / program, "-D", f"{folder}/db", *arguments], user=user, cwd=folder, check=True)

        run("initdb", "-A", "trust", "-U", "tests", "-E", "UTF8", "--locale", "C", "--no-sync")
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", f"-c listen_addresses= -c jit=off -k {folder}", "start")
        try:
            yield {"host": folder, "user": "tests", "dbname": "postgres"}
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def in_postgres(model, path, server):
    with psycopg.connect(**server) as database, database.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE data ({_text_columns(_rows(path)[0])})")
        with cursor.copy("COPY data FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(Path(path).read_bytes())
        return _frame(cursor.execute(model.export("sql")))


def in_python(model, path):
    (names, *rows), namespace = _rows(path), {}
    exec(model.export("python"), namespace)
    rows = [dict(zip(names, row, strict=True)) for row in rows]
    shares = pd.DataFrame(map(namespace.get("predict_proba", lambda _: {}), rows)).add_prefix("probability_")
    return shares.assign(prediction=list(map(namespace["predict"], rows)))


def in_onnx(model, path):
    """Its numeric inputs are numbers and not text, so the caller reads those."""
    cells = read_table(path, training=model.featurizer.layout)
    session, table = (
        onnxruntime.InferenceSession(model.export("onnx")),
        pd.read_csv(path, dtype=str, keep_default_na=False),
    )
    inputs = {
        each.name: table[each.name].to_numpy(object) if "string" in each.type else cells.numbers(cells.find(each.name))
        for each in session.get_inputs()
    }
    predicted, *shares = session.run(None, inputs)
    names = [f"probability_{label}" for label in model.classes]
    return (pd.DataFrame(shares[0], columns=names) if shares else pd.DataFrame()).assign(prediction=predicted)
