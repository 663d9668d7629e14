package store

import "database/sql"

// Each calls read for every row of a query's answer, and closes it.
func Each(rows *sql.Rows, err error, read func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Column gives the answer to a query that selects one column.
func Column[T any](rows *sql.Rows, err error) (values []T, _ error) {
	err = Each(rows, err, func(rows *sql.Rows) error {
		values = append(values, *new(T))
		return rows.Scan(&values[len(values)-1])
	})
	return values, err
}
