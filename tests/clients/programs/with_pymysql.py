"""Drives Colo with PyMySQL and prints what it saw as JSON. Arguments: the port and the database."""
import datetime
import decimal
import json
import os
import sys

import pymysql
from pymysql.constants import CLIENT


def connect(password):
    return pymysql.connect(host="127.0.0.1", port=int(sys.argv[1]), user="root", password=password,
                           database=sys.argv[2], client_flag=CLIENT.MULTI_STATEMENTS, max_allowed_packet=2**26)


def failure(action):
    try:
        action()
    except pymysql.MySQLError as error:
        return list(error.args)


seen = {"wrongPassword": failure(lambda: connect("wrong"))[0]}
connection = connect(os.environ["COLO_PASSWORD"])
cursor = connection.cursor()
connection.ping(reconnect=False)
seen["autocommitAfterPing"] = connection.get_autocommit()

row = ("it's 北京", decimal.Decimal("1.25"), datetime.datetime(2024, 2, 29, 1, 2, 3, 456000), True,
       datetime.date(2024, 3, 1), 0.5)
seen["inserted"] = cursor.executemany("INSERT INTO item VALUES (%s, %s, %s, %s, %s, %s, %s)", [(1, *row), (2, *row)])
seen["rollbackAfterWrite"] = failure(connection.rollback)[1]
cursor.execute("INSERT INTO item (k, name) VALUES (%s, %s)", (3, "é".encode()))
connection.commit()
seen["rollbackAfterCommit"] = failure(connection.rollback)

cursor.execute("SELECT * FROM item WHERE k = 1; SELECT name FROM item WHERE k = 3")
seen["row"] = [repr(value) for value in cursor.fetchone()]
cursor.nextset()
seen["secondResult"] = cursor.fetchall()

large = "x" * (2**24 + 10)
cursor.execute("SELECT %s AS v", (large,))
seen["largePacket"] = cursor.fetchone()[0] == large

cursor.execute("SET batch_size = 5")
seen["warnings"] = connection.show_warnings()
connection.select_db("information_schema")
with connection.cursor(pymysql.cursors.SSDictCursor) as unbuffered:
    unbuffered.execute("SELECT table_name FROM tables WHERE table_schema = %s ORDER BY 1", (sys.argv[2],))
    seen["tables"] = list(unbuffered)
print(json.dumps(seen))
