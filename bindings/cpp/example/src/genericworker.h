#pragma once

#include "ui_mainUI.h"

#include <QtWidgets>

#include <map>
#include <string>

using ParameterList = std::map<std::string, std::string>;

class GenericWorker : public QMainWindow, public Ui_guiDlg {
    Q_OBJECT

public:
    GenericWorker();

    virtual void setParams(const ParameterList& params) = 0;

public slots:
    virtual void initialize(int period) = 0;
    virtual void compute() = 0;

protected:
    QTimer timer;
};
