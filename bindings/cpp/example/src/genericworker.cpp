#include "genericworker.h"

GenericWorker::GenericWorker() {
    setupUi(this);
    show();
    connect(&timer, SIGNAL(timeout()), this, SLOT(compute()));
}
