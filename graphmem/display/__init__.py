"""Results out: tables, pictures, pages, data frames and NetworkX. Results reach it by `values.rows.display`."""
