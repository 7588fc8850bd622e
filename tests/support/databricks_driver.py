"""What Databricks' dialect needs of its driver, answered by Spark's Thrift server."""

from pyhive import hive

from psi_jobs.warehouse.engines.spark import cancel_from, execute_and_wait


class Cursor(hive.Cursor):
    def execute(self, statement, parameters=None, **options):
        if options:
            return super().execute(statement, **options)
        return execute_and_wait(self, statement)


class Connection(hive.Connection):
    def __init__(self, spark):
        super().__init__("127.0.0.1", spark.port, username="psi")
        self.spark = spark

    def cursor(self):
        cursor = Cursor(self)
        # Unlike PyHive's, its driver lets any thread cancel.
        cursor.cancel = lambda: cancel_from(self.spark.connect(), cursor)
        return cursor
