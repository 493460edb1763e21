"""The shortest way to train and save a one-vs-rest SVM on a Mulan file: DATA LABELS MODEL."""

import sys
from pathlib import Path

import arff
import joblib
from scipy.sparse import coo_matrix
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

source, n_labels, output = sys.argv[1], int(sys.argv[2]), sys.argv[3]
values, rows, columns = arff.loads(Path(source).read_text(), True, arff.COO)["data"]
matrix = coo_matrix((values, (rows, columns))).tocsr()
x, y = normalize(matrix[:, :-n_labels]), matrix[:, -n_labels:]
joblib.dump(OneVsRestClassifier(LinearSVC()).fit(x, y), output)
