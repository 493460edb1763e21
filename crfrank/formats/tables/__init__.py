"""CSV, TSV and XLSX as spreadsheets save them."""
