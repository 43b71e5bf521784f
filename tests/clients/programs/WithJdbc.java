import java.io.StringReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.*;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Drives Colo through JDBC and prints what it saw, a line each. Each argument is a URL. */
public class WithJdbc {
  interface Action {
    void run() throws SQLException;
  }

  static void print(String what, Object seen) {
    System.out.println(what + ": " + seen);
  }

  static String failure(Action action) {
    try {
      action.run();
      return "none";
    } catch (SQLException error) {
      return error.getErrorCode() + " " + error.getSQLState();
    }
  }

  static List<String> cells(ResultSet rows, String... columns) throws SQLException {
    List<String> cells = new ArrayList<>();
    while (rows.next()) for (String column : columns) cells.add(rows.getString(column));
    return cells;
  }

  static void write(Connection connection) throws SQLException {
    connection.setAutoCommit(false);
    PreparedStatement insert = connection.prepareStatement("INSERT INTO item VALUES (?, ?, ?, ?, ?, ?, ?)");
    insert.setBigDecimal(3, new BigDecimal("1.25"));
    insert.setTimestamp(4, Timestamp.valueOf("2024-02-29 01:02:03.456"));
    insert.setBoolean(5, true);
    insert.setDate(6, Date.valueOf("2024-03-01"));
    insert.setDouble(7, 0.5);
    insert.setLong(1, 1);
    insert.setBytes(2, "it's".getBytes(StandardCharsets.UTF_8));
    insert.addBatch();
    insert.setLong(1, 2);
    insert.setCharacterStream(2, new StringReader("streamed"));
    insert.addBatch();
    print("batch", Arrays.toString(insert.executeBatch()));
    print("rollback after a write", failure(connection::rollback));
    connection.setAutoCommit(true);
  }

  static void read(Connection connection) throws SQLException {
    PreparedStatement select = connection.prepareStatement("SELECT * FROM item WHERE k = ?");
    print("columns before execution", select.getMetaData().getColumnCount());
    select.setInt(1, 1);
    ResultSet rows = select.executeQuery();
    rows.next();
    for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++)
      print(rows.getObject(column).getClass().getSimpleName(), rows.getObject(column));
    select.setInt(1, 2);
    print("executed again", cells(select.executeQuery(), "name"));

    Statement statement = connection.createStatement();
    statement.execute("SELECT 1; SELECT 2 AS two");
    statement.getMoreResults();
    print("second result", cells(statement.getResultSet(), "two"));
    statement.execute("SET batch_size = 5");
    print("has a warning", statement.getWarnings() != null);
  }

  static void browse(Connection connection) throws SQLException {
    DatabaseMetaData catalog = connection.getMetaData();
    String database = connection.getCatalog();
    print("tables", cells(catalog.getTables(database, null, "%", null), "TABLE_NAME", "TABLE_TYPE"));
    print("types", cells(catalog.getColumns(database, null, "item", "%"), "TYPE_NAME"));
    print("view", cells(catalog.getColumns(database, null, "names", "%"), "COLUMN_NAME", "COLUMN_SIZE"));
    List<Boolean> found = new ArrayList<>();
    for (ResultSet rows : List.of(
        catalog.getPrimaryKeys(database, null, "item"),
        catalog.getExportedKeys(database, null, "item"),
        catalog.getIndexInfo(database, null, "item", false, false),
        catalog.getProcedures(database, null, "%"),
        catalog.getProcedureColumns(database, null, "%", "%"),
        catalog.getTablePrivileges(database, null, "item"))) found.add(rows.next());
    print("keys, routines or grants", found.contains(true));
  }

  public static void main(String[] urls) throws SQLException {
    for (String url : urls) {
      print("wrong password", failure(() -> DriverManager.getConnection(url, "root", "wrong")));
      try (Connection connection = DriverManager.getConnection(url, "root", System.getenv("COLO_PASSWORD"))) {
        print("valid", connection.isValid(30));
        write(connection);
        read(connection);
        browse(connection);
      }
    }
  }
}
