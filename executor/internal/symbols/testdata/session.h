namespace net {
struct Base { long id; };
/* Compilers describe this class only in the file that defines its destructor. */
class Session : public Base {
public:
    Session();
    virtual ~Session();
    void reply(int code);
    static int count;
    char user[100];
};
}
